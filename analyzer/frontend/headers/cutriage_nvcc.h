// What nvcc declares before every file, where that differs from Clang's CUDA wrapper.
#pragma once
#pragma clang system_header

// Replaces __clang_cuda_builtin_vars.h. With nvcc, warpSize is no constant, and host code may name
// it and the index variables. The compiler puts the value of warpSize into the device IR.
#define __CUDA_BUILTIN_VARS_H
struct uint3;
struct dim3;
extern const __attribute__((device)) int warpSize;

#define __CUTRIAGE_AXIS(axis, reg)                                                       \
  __declspec(property(get = __fetch_builtin_##axis)) unsigned int axis;                  \
  static inline __attribute__((always_inline, nodebug, host, device)) unsigned int       \
      __fetch_builtin_##axis() {                                                         \
    return __nvvm_read_ptx_sreg_##reg##_##axis();                                        \
  }
#define __CUTRIAGE_INDEX(name, reg)                  \
  struct __cuda_builtin_##name##_t {                 \
    __CUTRIAGE_AXIS(x, reg)                          \
    __CUTRIAGE_AXIS(y, reg)                          \
    __CUTRIAGE_AXIS(z, reg)                          \
    __attribute__((device)) operator dim3() const;   \
    __attribute__((device)) operator uint3() const;  \
    __attribute__((host)) operator dim3() const;     \
  };                                                 \
  extern const __attribute__((device, weak)) __cuda_builtin_##name##_t name;
__CUTRIAGE_INDEX(threadIdx, tid)
__CUTRIAGE_INDEX(blockIdx, ctaid)
__CUTRIAGE_INDEX(blockDim, ntid)
__CUTRIAGE_INDEX(gridDim, nctaid)
#undef __CUTRIAGE_INDEX
#undef __CUTRIAGE_AXIS

#include <__clang_cuda_runtime_wrapper.h>

#define __CUTRIAGE_MIN_MAX(Result, A, B)                    \
  static inline __host__ Result min(A a, B b) {             \
    return (Result)b < (Result)a ? (Result)b : (Result)a;   \
  }                                                         \
  static inline __host__ Result max(A a, B b) {             \
    return (Result)a < (Result)b ? (Result)b : (Result)a;   \
  }
#define __CUTRIAGE_MIN_MAX_PAIR(Narrow, Wide) \
  __CUTRIAGE_MIN_MAX(Narrow, Narrow, Narrow)  \
  __CUTRIAGE_MIN_MAX(Wide, Wide, Wide)        \
  __CUTRIAGE_MIN_MAX(Wide, Narrow, Wide)      \
  __CUTRIAGE_MIN_MAX(Wide, Wide, Narrow)
__CUTRIAGE_MIN_MAX_PAIR(int, unsigned int)
__CUTRIAGE_MIN_MAX_PAIR(long, unsigned long)
__CUTRIAGE_MIN_MAX_PAIR(long long, unsigned long long)
__CUTRIAGE_MIN_MAX_PAIR(float, double)
#undef __CUTRIAGE_MIN_MAX_PAIR
#undef __CUTRIAGE_MIN_MAX

static inline __device__ __attribute__((always_inline)) float __tanhf(float x) { return tanhf(x); }
