// What arithmetic.cu leaves out of the math library, the conversions and the half functions.
#include <torch/extension.h>
#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include "cases.h"

template <typename Real>
__device__ void reals(Real v, Rows &row) {
  const Real size = fabs(v) + Real(0.5), unit = v / 5;
  row(sin(v) + 2 * cos(v) + 4 * tan(unit));
  row(asin(unit) + 2 * acos(unit) + 4 * atan(v) + 8 * atan2(v, size));
  row(sinh(unit) + 2 * cosh(unit) + 4 * tanh(unit));
  row(asinh(v) + 2 * acosh(size + 1) + 4 * atanh(unit));
  row(exp(unit) + 2 * exp2(v) + 4 * exp10(unit) + 8 * expm1(unit));
  row(log(size) + 2 * log2(size) + 4 * log10(size) + 8 * log1p(size) + logb(size));
  row(sqrt(size) + 2 * cbrt(v) + 4 * hypot(v, size) + pow(size, unit));
  row(erf(v) + 2 * erfc(unit) + 4 * lgamma(size) + tgamma(size));
  row(floor(v) + 10 * ceil(v) + 100 * trunc(v) + 1000 * rint(v) + 10000 * round(v));
  row(nearbyint(v) + 10 * lrint(v) + 100 * llrint(v) + 1000 * lround(v) + 10000 * llround(v));
  row(fmod(v, size / 4) + 10 * remainder(v, Real(0.75)) + 100 * fdim(v, Real(1)));
  row(ldexp(v, 3) + scalbn(v, -1) + 100 * ilogb(size) + (nextafter(v, Real(9)) > v));
  row(fmin(v, unit) + 2 * fmax(v, unit) + 4 * fma(v, v, size) + copysign(size, v));
  row(isnan(sqrt(v)) + 2 * isinf(1 / v) + 4 * signbit(v) + 8 * isfinite(1 / v));
}

__device__ void wideIntrinsics(double v, Rows &row) {
  const double size = fabs(v) + 0.5;
  double sine, cosine;
  sincos(v, &sine, &cosine);
  row(sine + 2 * cosine + 4 * sinpi(v) + 8 * cospif(v));
  row(rsqrt(size) + 2 * rcbrt(size) + 4 * rhypot(v, size) + 8 * normcdf(v) + erfinv(v / 5));
  row(__dadd_rn(v, 1) + __dsub_rn(2, v) * __dmul_rn(v, 3) + __ddiv_rn(v, size) + __fma_rn(v, v, 1));
  row(__dsqrt_rn(size) + 2 * __drcp_rn(size));
  row(__double2int_rd(v) + 10 * __double2int_ru(v) + 100 * __double2int_rz(v) + 1000 * __double2int_rn(v));
  row(__double2uint_rn(size) + 10.0 * __double2ll_rd(v) + 100.0 * __double2ull_ru(size));
  row(__longlong_as_double(__double_as_longlong(v) ^ (1LL << 63)));
}

__device__ void narrowIntrinsics(float v, int t, Rows &row) {
  const float size = fabsf(v) + 0.5F;
  float sine, cosine;
  __sincosf(v, &sine, &cosine);
  row(sine + 2 * cosine + 4 * __sinf(v) + 8 * __cosf(v) + __tanf(v / 5));
  row(__exp10f(v / 5) + 2 * __log2f(size) + 4 * __log10f(size) + __powf(size, v / 5));
  row(__fsqrt_rn(size) + __fmaf_rn(v, v, 1) + __fadd_rd(v, 1) + __fmul_rz(v, 3) + fdividef(v, size));
  row(__float2uint_rn(v) + 10.0 * __float2ll_rd(v) + 100.0 * __float2ull_ru(v));
  row(__ll2float_rn(-t) + 2 * __ull2float_rn(t) + 4 * __int2double_rn(-t) + 16 * __ull2double_rn(t));
  row(__int_as_float(0x40000000 + (t << 20)) + __uint_as_float(__float_as_uint(v) & 0x7FFFFFFF));
  row(__brevll(t) >> 56);
  row(llmin(t - 9, 3) + 100.0 * llmax(t - 9, 3) + 1e4 * umin(t - 9, 30) + 1e6 * llabs(t - 40LL));
  row(umax(t, 30) + 100.0 * ullmin(t - 9, 30) + 1e4 * ullmax(t, 50));
}

__device__ void halves(float v, int t, Rows &row) {
  const __half half = __float2half(v), size = __float2half(fabsf(v) + 0.5F), one = __float2half(1);
  const auto wide = [](__half value) { return __half2float(value); };
  row(__heq(half, one) + 2 * __hne(half, one) + 4 * __hle(half, one) + 8 * __hge(half, one) + 16 * __hgt(half, one));
  row(wide(hfloor(half)) + 10 * wide(hceil(half)) + 100 * wide(htrunc(half)) + 1000 * wide(hrint(half)));
  row(__half2int_rn(half) + 10 * __half2int_ru(half) + 100 * __half2uint_rd(size));
  row(wide(__uint2half_rn(t)) + 2 * wide(__double2half(v)) + __half_as_ushort(half));
  // These are approximate, so the last bits of a half are left out.
  row((wide(hsqrt(size)) + wide(hrsqrt(size)) + wide(hrcp(size)) + wide(__hdiv(half, size))) / 16);
  const __half2 pair = __halves2half2(half, size), other = __float2half2_rn(1.5F);
  const float2 both = __half22float2(__hfma2(__hadd2(pair, other), __hsub2(pair, other), __hneg2(pair)));
  row(both.x + 2 * both.y);
  row(__low2float(__hmax2(pair, other)) + 2 * __high2float(__hmin2(pair, other)) + __low2float(__habs2(pair)));

  const __nv_bfloat16 brain = __float2bfloat16(v), three = __float2bfloat16(3);
  row(__bfloat162float(__hfma(__hadd(brain, three), __hmul(brain, three), __hsub(three, brain))));
  row(__bfloat162float(__hmax(brain, __hneg(three))) + __hlt(brain, three));
}

__device__ void atomics(int t, Rows &row) {
  __shared__ int cells[6];
  __shared__ unsigned long long wide[2];
  __shared__ float real;
  if (t < 6) cells[t] = t == 0 ? -1 : 0;
  if (t == 0) wide[0] = wide[1] = real = 0;
  __syncthreads();
  atomicAnd_block(&cells[0], ~(1 << t % 5));
  atomicOr_block(&cells[1], 1 << t % 6);
  atomicXor_block(&cells[2], t * t);
  atomicDec(reinterpret_cast<unsigned *>(&cells[3]), 9);
  atomicCAS_block(&cells[4], 0, 7);
  atomicExch(&cells[5], 11);
  atomicAdd(&wide[0], 1ULL << 33);
  atomicMax(&wide[1], 5ULL * t);
  atomicAdd_block(&real, 0.5F);
  __threadfence_block();
  __syncthreads();
  row(cells[t % 6]);
  row(wide[t % 2] + double{real});
}

__global__ void cases(const float *x, const Rows rows) {
  Rows row = rows;
  const int t = threadIdx.x;
  reals<float>(x[t], row);
  reals<double>(x[t], row);
  wideIntrinsics(x[t], row);
  narrowIntrinsics(x[t], t, row);
  halves(x[t], t, row);
  atomics(t, row);
}

CONFORMANCE_MODULE(cases, )
