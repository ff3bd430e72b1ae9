#include <initializer_list>

__global__ void idle() {}
__global__ void __launch_bounds__(128) bounded() {}
__global__ void roomy() {}

int main() {
  idle<<<1, 1024, 48 << 10>>>();  // silent: launch-limits
  idle<<<dim3(1 << 30, 1, 1), dim3(4, 4, 64)>>>();
  idle<<<0, 32>>>();  // expect-warning: launch-limits "no blocks"
  for (int threads : {1024, 2048}) idle<<<1, threads>>>();  // expect-warning: launch-limits "2048 threads"
  cudaGetLastError();
  idle<<<1, dim3(36, 36)>>>();  // expect: launch-limits (launch.block-too-large) "1296 threads"
  idle<<<1, dim3(1, 1, 128)>>>();  // expect: launch-limits "along z"
  idle<<<1, 0>>>();  // expect: launch-limits "no threads"
  bounded<<<1, 256>>>();  // expect: launch-limits "__launch_bounds__ allow 128"
  idle<<<dim3(1, 65536), 32>>>();  // expect: launch-limits (launch.grid-out-of-range)
  idle<<<1, 32, 64 << 10>>>();  // expect: launch-limits (launch.shared-too-large)
  cudaFuncSetAttribute(roomy, cudaFuncAttributeMaxDynamicSharedMemorySize, 100 << 10);
  roomy<<<1, 32, 100 << 10>>>();
  cudaFuncSetAttribute(roomy, cudaFuncAttributeMaxDynamicSharedMemorySize, 300 << 10);  // expect: launch-limits
}
