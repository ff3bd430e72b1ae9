// silent: copy-out-of-bounds, wrong-memory-space, use-after-free, too-much-memory, rejected-input
#include <cassert>

__constant__ float table[16];
__global__ void idle(float *) {}

int main() {
  float host[32] = {};
  float *device, *huge;
  cudaMalloc(&device, 16 * sizeof(float));
  cudaMemcpyToSymbol(table, host, sizeof(table));
  cudaMemcpy(device, host, 64, cudaMemcpyHostToDevice);
  cudaMemcpy2D(device, 16, host, 32, 16, 4, cudaMemcpyHostToDevice);
  cudaMemset(device + 8, 0, 32);
  cudaMemcpyToSymbol(table, host, sizeof(host));  // expect: copy-out-of-bounds (memory.constant-overflow)
  cudaMemcpyFromSymbol(host, table, 8, 60);  // expect: copy-out-of-bounds "offset 60"
  cudaMemcpy(device, host, sizeof(host), cudaMemcpyHostToDevice);  // expect: copy-out-of-bounds "128 bytes"
  cudaMemcpy(device, host + 24, 64, cudaMemcpyHostToDevice);  // expect-warning: copy-out-of-bounds "reads"
  cudaMemcpy2D(device, 16, host, 32, 16, 5, cudaMemcpyHostToDevice);  // expect: copy-out-of-bounds
  cudaMemcpy2D(device, 8, host, 32, 16, 2, cudaMemcpyHostToDevice);  // expect: copy-out-of-bounds "pitch"
  cudaMemset(device + 8, 0, 64);  // expect: copy-out-of-bounds
  cudaMemcpyToSymbol(device, host, 4);  // expect: wrong-memory-space "variable itself"
  cudaMemcpy(device, host, 4, cudaMemcpyDeviceToDevice);  // expect: wrong-memory-space "host is"
  cudaMemset(host, 0, 4);  // expect: wrong-memory-space
  cudaFree(host);  // expect: wrong-memory-space
  cudaMalloc(&huge, 100LL << 30);  // expect: too-much-memory
  cudaMemcpy(huge, host, 4, cudaMemcpyDefault);  // expect: copy-out-of-bounds "null"
  cudaFree(device);
  idle<<<1, 1>>>(device);  // expect: use-after-free
  cudaFree(device);  // expect: use-after-free "twice"
  assert(cudaGetLastError() == cudaSuccess);
}
