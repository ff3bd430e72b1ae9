// Each case fills one row of the result, with an element for each of 64 threads. The JSON file of
// the same name holds the rows that a GPU gave; record.py writes it.
#pragma once

#include <torch/extension.h>

constexpr int kThreads = 64;
constexpr unsigned kFull = 0xFFFFFFFF;

struct Rows {
  double *next;
  __device__ void operator()(double value) {
    next[threadIdx.x] = value;
    next += kThreads;
  }
};

// `prepare` runs before the kernel, with the inputs at `x`. The program writes to the file that it
// is given, as cuBLAS prints its complaints.
#ifdef RECORDING
#include <cstdio>

#define CONFORMANCE_MODULE(kernel, prepare)                                                       \
  int main(int, char **arguments) {                                                               \
    constexpr int kValues = 256 * kThreads;                                                       \
    static float inputs[kThreads], *x;                                                            \
    static double values[kValues], *out;                                                          \
    for (float &input : inputs)                                                                   \
      if (std::scanf("%f", &input) != 1) return 1;                                                \
    cudaMalloc(&x, sizeof inputs);                                                                \
    cudaMemcpy(x, inputs, sizeof inputs, cudaMemcpyHostToDevice);                                 \
    cudaMalloc(&out, sizeof values);                                                              \
    cudaMemset(out, 0, sizeof values);                                                            \
    prepare;                                                                                      \
    kernel<<<1, kThreads>>>(x, Rows{out});                                                        \
    cudaMemcpy(values, out, sizeof values, cudaMemcpyDeviceToHost);                               \
    cudaDeviceProp gpu;                                                                           \
    cudaGetDeviceProperties(&gpu, 0);                                                             \
    if (const cudaError_t error = cudaGetLastError())                                             \
      return std::fprintf(stderr, "%s\n", cudaGetErrorString(error)), 1;                          \
    std::FILE *file = std::fopen(arguments[1], "w");                                              \
    std::fprintf(file, "%s, CUDA %d.%d\n", gpu.name, __CUDACC_VER_MAJOR__, __CUDACC_VER_MINOR__); \
    for (const double value : values) std::fprintf(file, "%.17g\n", value);                       \
    return std::fclose(file);                                                                     \
  }
#else
#define CONFORMANCE_MODULE(kernel, prepare)                                             \
  torch::Tensor forward(torch::Tensor inputs, int64_t rows) {                           \
    auto out = torch::zeros({rows, kThreads}, inputs.options().dtype(torch::kFloat64)); \
    const float *x = inputs.data_ptr<float>();                                          \
    prepare;                                                                            \
    kernel<<<1, kThreads>>>(x, Rows{out.data_ptr<double>()});                           \
    return out;                                                                         \
  }                                                                                     \
  PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) { m.def("forward", &forward); }
#endif
