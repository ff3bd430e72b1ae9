#include <torch/extension.h>
#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include "cases.h"

__global__ void cases(const float *x, const Rows rows) {
  Rows row = rows;
  const int t = threadIdx.x;
  const float v = x[t], size = fabsf(v) + 0.5F;
  const unsigned bits = t * 0x9E3779B9U;
  float sine, cosine;
  sincosf(v, &sine, &cosine);
  row(sine + 2 * cosine);
  row(expf(v) + __expf(v) + exp2f(v) + exp10f(v / 4) + expm1f(v));
  row(logf(size) + __logf(size) + log2f(size) + log10f(size) + log1pf(size));
  row(sqrtf(size) + rsqrtf(size) + __frsqrt_rn(size) + cbrtf(v) + rcbrtf(size) + __frcp_rn(size));
  row(tanh((double)v) + erff(v) + erfcf(v / 2) + normcdff(v) + erfinvf(v / 5));
  row(sinpif(v) + cospi((double)v) + atan2f(v, size) + hypotf(v, 2) + rhypotf(v, 2));
  row(powf(size, 1.5F) + pow((double)v, 3));
  row(isnan(powf(v, 3.0F)));
  row(fmaf(v, v, 1) + __fmul_rn(v, 3) + __fadd_rn(v, 1) + __fsub_rn(v, 2) + __fdiv_rn(v, size) + __fdividef(1, size));
  row(fminf(v, 1) + fmaxf(v, NAN) + __saturatef(v) + copysignf(2, v) + fmodf(size, 0.75F));
  row(floorf(v) + 10 * ceilf(v) + 100 * truncf(v) + 1000 * rintf(v) + 10000 * roundf(v));
  row(__float2int_rd(v) + 10 * __float2int_ru(v) + 100 * __float2int_rz(v) + 1000 * __float2int_rn(v));
  row((int)(v * 1e12F) / 65536);
  row(__int2float_rn(-t) + __uint2float_rn(t * t) + __double2float_rn(t / 4.0));
  row(isinf(1 / v) + 2 * signbit(v) + 4 * isfinite(v));
  row(__float_as_int(v) >> 23);
  row(__hiloint2double(__double2hiint(v), __double2loint(v)));
  row(__popc(bits) + 100 * __clz(bits) + 10000 * __ffs(bits));
  row(__popcll(3ULL << t) + 100 * __clzll(1ULL << t) + 10000 * __ffsll(1ULL << t));
  row(__brev(bits) & 0xFFFF);
  row(__umulhi(bits, 1000) + 1000.0 * __mulhi(bits, 100));
  row(__umul64hi(1ULL << 63, t) + 100.0 * __mul64hi(-(1LL << 62), 4 * t));
  row(__mul24(t, -3) + 1000.0 * __umul24(t + (1 << 24), 5));
  row(__byte_perm(bits, t, 0x5541));
  row(min(t, 9) + 100 * max(t - 30, -5) + 10000 * abs(t - 40));
  row((1U << t) & 0xFFFF);

  const __half half = __float2half(v), three = __int2half_rn(3);
  row(__half2float(half));
  row(__half2float(__hfma(__hadd(half, three), __hmul(half, half), __hneg(__hsub(three, half)))));
  row(__half2float(__hmax(__habs(half), __hmin(half, three))) + __hlt(half, __float2half(1)) + __half2int_rd(half));
  const __half2 pair = __hmul2(__floats2half2_rn(v, size), __halves2half2(three, half));
  row(__low2float(pair) + 2 * __high2float(pair));
  row(__bfloat162float(__float2bfloat16(v * 1.01F)));
  row(static_cast<float>(at::Half(v) * at::Half(size)));
}

CONFORMANCE_MODULE(cases, )
