// silent: stream-race, use-after-free
__global__ void produce(float *out) { out[threadIdx.x] = 1; }
__global__ void consume(const float *in, float *out) { out[threadIdx.x] = in[threadIdx.x]; }

float *buffer() {
  float *data;
  cudaMalloc(&data, 128);
  cudaMemset(data, 0, 128);
  return data;
}

int main() {
  cudaStream_t first, second;
  cudaStreamCreate(&first);
  cudaStreamCreate(&second);
  cudaEvent_t done;
  cudaEventCreate(&done);
  float *a = buffer(), *b = buffer(), *c = buffer(), *out = buffer(), *managed;

  produce<<<1, 32, 0, first>>>(a);
  consume<<<1, 32>>>(a, out);

  produce<<<1, 32, 0, first>>>(b);
  cudaEventRecord(done, first);
  cudaStreamWaitEvent(second, done);
  consume<<<1, 32, 0, second>>>(b, out);

  produce<<<1, 32, 0, first>>>(c);
  consume<<<1, 32, 0, second>>>(c, out);  // expect: stream-race "produce on line 28"

  cudaMemcpyAsync(b, b, 128, cudaMemcpyDeviceToDevice, first);

  cudaMallocManaged(&managed, 128);
  produce<<<1, 32, 0, first>>>(managed);
  float early = managed[0];  // expect: stream-race "without waiting"
  cudaEventRecord(done, first);
  cudaEventSynchronize(done);
  float late = managed[0];

  cudaStreamDestroy(first);
  produce<<<1, 32, 0, first>>>(a);  // expect: use-after-free "destroyed"
  return early == late;
}
