// cudaStreamPerThread waits for the legacy stream, and for no other.
__global__ void produce(int *data) { data[threadIdx.x] = 7; }
__global__ void consume(const int *data, int *out) { out[threadIdx.x] = data[threadIdx.x]; }

int main() {
  int *first, *second, *out;
  for (int **buffer : {&first, &second, &out}) cudaMalloc(buffer, 16 * sizeof(int));
  cudaStream_t side;
  cudaStreamCreate(&side);
  produce<<<1, 16>>>(first);
  consume<<<1, 16, 0, cudaStreamPerThread>>>(first, out);
  produce<<<1, 16, 0, side>>>(second);
  consume<<<1, 16, 0, cudaStreamPerThread>>>(second, out);  // expect: stream-race
  return cudaDeviceSynchronize();
}
