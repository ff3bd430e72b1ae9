// What nvcc declares before every file, where that differs from Clang's CUDA wrapper.
#pragma once
#pragma clang system_header

// Clang has these, but cooperative groups count on them only under nvcc.
#define _CG_CLUSTER_INTRINSICS_AVAILABLE

// Replaces __clang_cuda_builtin_vars.h. With nvcc, warpSize is no constant, and host code may name
// it and the index variables. The compiler puts the value of warpSize into the device IR.
#define __CUDA_BUILTIN_VARS_H
struct uint3;
struct dim3;
extern const __attribute__((device)) int warpSize;

#define __CUTRIAGE_AXIS(axis, reg)                                                 \
  __declspec(property(get = __fetch_builtin_##axis)) unsigned int axis;            \
  static inline __attribute__((always_inline, nodebug, host, device)) unsigned int \
  __fetch_builtin_##axis() {                                                       \
    return __nvvm_read_ptx_sreg_##reg##_##axis();                                  \
  }
#define __CUTRIAGE_INDEX(name, reg)                 \
  struct __cuda_builtin_##name##_t {                \
    __CUTRIAGE_AXIS(x, reg)                         \
    __CUTRIAGE_AXIS(y, reg)                         \
    __CUTRIAGE_AXIS(z, reg)                         \
    __attribute__((device)) operator dim3() const;  \
    __attribute__((device)) operator uint3() const; \
    __attribute__((host)) operator dim3() const;    \
  };                                                \
  extern const __attribute__((device, weak)) __cuda_builtin_##name##_t name;
__CUTRIAGE_INDEX(threadIdx, tid)
__CUTRIAGE_INDEX(blockIdx, ctaid)
__CUTRIAGE_INDEX(blockDim, ntid)
__CUTRIAGE_INDEX(gridDim, nctaid)
#undef __CUTRIAGE_INDEX
#undef __CUTRIAGE_AXIS

// The wrapper has the cached loads and stores only in part, and as assembly. As plain accesses
// they can be followed.
#define __ldcg __clang_ldcg
#define __ldcs __clang_ldcs
#define __ldcv __clang_ldcv
#define __stwt __clang_stwt
#include <__clang_cuda_runtime_wrapper.h>
#undef __ldcg
#undef __ldcs
#undef __ldcv
#undef __stwt

// The wrapper lets in <math_constants.h> and nvcc does not: take back what kernels use of it.
#undef __MATH_CONSTANTS_H__
#undef CUDART_INF
#undef CUDART_INF_F
#undef CUDART_MAX_NORMAL_F
#undef CUDART_NAN
#undef CUDART_NAN_F
#undef CUDART_PI
#undef CUDART_PI_F

#include <assert.h>
#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <time.h>

#include <new>

#define __CUTRIAGE_DEVICE static inline __device__ __attribute__((always_inline))
#define __CUTRIAGE_LOAD(name)               \
  template <typename T>                     \
  __CUTRIAGE_DEVICE T name(const T *from) { \
    return *from;                           \
  }
#define __CUTRIAGE_STORE(name)                              \
  template <typename T>                                     \
  __CUTRIAGE_DEVICE void name(T *to, decltype(T()) value) { \
    *to = value;                                            \
  }
__CUTRIAGE_LOAD(__ldca)
__CUTRIAGE_LOAD(__ldcg)
__CUTRIAGE_LOAD(__ldcs)
__CUTRIAGE_LOAD(__ldcv)
__CUTRIAGE_LOAD(__ldlu)
__CUTRIAGE_STORE(__stcg)
__CUTRIAGE_STORE(__stcs)
__CUTRIAGE_STORE(__stwb)
__CUTRIAGE_STORE(__stwt)

__CUTRIAGE_DEVICE float __tanhf(float x) { return tanhf(x); }

// From sm_90 on, 16 bytes of any type can be exchanged. Here that takes two steps.
#if !defined(__CUDA_ARCH__) || __CUDA_ARCH__ >= 900
template <typename T, char (*)[sizeof(T) == 16 && alignof(T) >= 16 ? 1 : -1] = nullptr>
__CUTRIAGE_DEVICE T atomicExch(T *to, T value) {
  auto *halves = reinterpret_cast<unsigned long long *>(&value);
  for (int half = 0; half < 2; ++half)
    halves[half] = __ullAtomicExch(reinterpret_cast<unsigned long long *>(to) + half, halves[half]);
  return value;
}
#endif
#ifdef __CUDA_ARCH__
__CUTRIAGE_DEVICE int __reduce_add_sync(unsigned mask, int value) {
  return __nvvm_redux_sync_add(value, mask);
}
#endif

// nvcc's own atomics. Each is taken to have the scope of the whole device.
enum {
  __NV_ATOMIC_RELAXED,
  __NV_ATOMIC_CONSUME,
  __NV_ATOMIC_ACQUIRE,
  __NV_ATOMIC_RELEASE,
  __NV_ATOMIC_ACQ_REL,
  __NV_ATOMIC_SEQ_CST
};
enum {
  __NV_THREAD_SCOPE_THREAD,
  __NV_THREAD_SCOPE_BLOCK,
  __NV_THREAD_SCOPE_CLUSTER,
  __NV_THREAD_SCOPE_DEVICE,
  __NV_THREAD_SCOPE_SYSTEM
};
#define __nv_atomic_load_n(from, order, ...) __atomic_load_n(from, order)
#define __nv_atomic_store_n(to, value, order, ...) __atomic_store_n(to, value, order)
#define __nv_atomic_exchange_n(to, value, order, ...) __atomic_exchange_n(to, value, order)
#define __nv_atomic_fetch_add(to, value, order, ...) __atomic_fetch_add(to, value, order)
#define __nv_atomic_thread_fence(...) __threadfence()
#undef __CUTRIAGE_STORE
#undef __CUTRIAGE_LOAD
#undef __CUTRIAGE_DEVICE

// Clang has min and max for the device only.
#define __CUTRIAGE_MIN_MAX(Result, A, B)                  \
  static inline __host__ Result min(A a, B b) {           \
    return (Result)b < (Result)a ? (Result)b : (Result)a; \
  }                                                       \
  static inline __host__ Result max(A a, B b) {           \
    return (Result)a < (Result)b ? (Result)b : (Result)a; \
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
#define __CUTRIAGE_NAMED_MIN_MAX(prefix, T)                            \
  static inline __host__ T prefix##min(T a, T b) { return min(a, b); } \
  static inline __host__ T prefix##max(T a, T b) { return max(a, b); }
__CUTRIAGE_NAMED_MIN_MAX(u, unsigned int)
__CUTRIAGE_NAMED_MIN_MAX(ll, long long)
__CUTRIAGE_NAMED_MIN_MAX(ull, unsigned long long)
#undef __CUTRIAGE_NAMED_MIN_MAX
#undef __CUTRIAGE_MIN_MAX_PAIR
#undef __CUTRIAGE_MIN_MAX
