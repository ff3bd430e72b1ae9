// Each kernel leaves out a part of a buffer, for a reason of its own. A read is reported once for
// each kernel, so each has its own instance of the reader.
template <int>
__global__ void readAll(float *out, const float *in, int n) {
  float sum = 0;
  for (int i = 0; i < n; ++i) sum += in[i];
  *out = sum;
}

__global__ void firstLaneOnly(float *to) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (threadIdx.x % 32 != 0) return;  // expect: uninitialized-read "block 0, thread 1"

  to[i] = 1;
}

__global__ void threeOfFour(float *to) {
  const int first = (blockIdx.x * blockDim.x + threadIdx.x) * 4;
  for (int k = 0; k < 3; ++k) {  // expect: uninitialized-read "the bound of the loop"
    to[first + k] = 1;
  }
}

// Neither the guard nor the loop is at fault, though a wider one would reach the next row.
__global__ void rows(float *to, int width) {
  const int row = blockIdx.y, first = (blockIdx.x * blockDim.x + threadIdx.x) * 2;
  for (int k = 0; k < 2; ++k)
    if (first + k < width) to[row * width + first + k] = 1;
}

__global__ void wideSteps(float *to, int n) {
  const int step = 2 * blockDim.x;  // expect: uninitialized-read "the stride"
  for (int i = threadIdx.x; i < n; i += step) to[i] = 1;
}

__global__ void diagonal(float *to, int width) {
  const int row = threadIdx.y;
  const int column = threadIdx.y;  // expect: uninitialized-read "threadIdx.y goes into two parts"
  to[row * width + column] = 1;
}

__global__ void narrowRows(float *to, int width) {
  const int at = blockIdx.x * (width / 2) + threadIdx.x;  // expect: uninitialized-read "write the same elements"
  to[at] = 1;
}

__global__ void threadEach(float *to) {
  const int column = threadIdx.x;  // expect: uninitialized-read "no block is large enough"
  to[column] = 1;
}

__global__ void byData(float *to, const float *keep) {
  if (keep[threadIdx.x] > 0)  // expect: uninitialized-read "the condition"
    to[threadIdx.x] = 1;
}

float *fresh(int n) {
  float *buffer;
  cudaMalloc(&buffer, n * sizeof(float));
  return buffer;
}

int roundedUp(int n, int step) { return (n + step - 1) / step; }

int main() {
  float *out = fresh(1), *zeros = fresh(32), *buffer;
  cudaMemset(zeros, 0, 32 * sizeof(float));
  firstLaneOnly<<<2, 64>>>(buffer = fresh(128));
  readAll<0><<<1, 1>>>(out, buffer, 128);
  threeOfFour<<<2, 32>>>(buffer = fresh(256));
  readAll<1><<<1, 1>>>(out, buffer, 256);

  const int width = 50, height = 9;
  const int down = roundedUp(height, 2);  // expect: uninitialized-read "and gridDim.y is 5"
  const int across = roundedUp(width, 32);
  rows<<<dim3(across, down), 16>>>(buffer = fresh(width * height), width);
  readAll<2><<<1, 1>>>(out, buffer, width * height);

  wideSteps<<<1, 32>>>(buffer = fresh(256), 256);
  readAll<3><<<1, 1>>>(out, buffer, 256);
  diagonal<<<1, dim3(8, 8)>>>(buffer = fresh(64), 8);
  readAll<4><<<1, 1>>>(out, buffer, 64);
  narrowRows<<<4, 32>>>(buffer = fresh(128), 32);
  readAll<5><<<1, 1>>>(out, buffer, 128);
  threadEach<<<1, 1024>>>(buffer = fresh(3000));
  readAll<6><<<1, 1>>>(out, buffer, 3000);
  byData<<<1, 32>>>(buffer = fresh(32), zeros);
  readAll<7><<<1, 1>>>(out, buffer, 32);
}
