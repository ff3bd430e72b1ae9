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

#define CONFORMANCE_MODULE(kernel, prepare)                                        \
  torch::Tensor forward(torch::Tensor x, int64_t rows) {                           \
    auto out = torch::zeros({rows, kThreads}, x.options().dtype(torch::kFloat64)); \
    prepare;                                                                       \
    kernel<<<1, kThreads>>>(x.data_ptr<float>(), Rows{out.data_ptr<double>()});    \
    return out;                                                                    \
  }                                                                                \
  PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) { m.def("forward", &forward); }
