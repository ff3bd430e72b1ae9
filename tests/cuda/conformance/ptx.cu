#include <torch/extension.h>

#include "cases.h"

#define WORD(text)                                                                 \
  do {                                                                             \
    unsigned word = 0;                                                             \
    asm volatile(text : "+r"(word) : "r"(u), "r"(v), "r"(t), "f"(y), "f"(z));      \
    row(word);                                                                     \
  } while (false)

__global__ void cases(const float *x, const Rows rows) {
  Rows row = rows;
  const unsigned t = threadIdx.x, u = t * 0x9E3779B1, v = t * 0x85EBCA6B + 77;
  const float y = __fmul_rn(x[t], 1.2345F), z = x[t] * x[t] * x[t] * 1111;
  WORD("add.s32 %0, %1, %2; sub.u32 %0, %0, 0x10; neg.s32 %0, %0;");
  WORD("mad.lo.s32 %0, %1, %2, %3;");
  WORD("mul.hi.s32 %0, %1, %2;");
  WORD("{.reg .b64 w; .reg .b32 a, b; mul.wide.u32 w, %1, %2; mul.hi.u64 w, w, w; "
       "mov.b64 {a, b}, w; xor.b32 %0, a, b;}");
  WORD("min.s32 %0, %1, %2; abs.s32 %0, %0; max.u32 %0, %0, %2;");
  WORD("shl.b32 %0, %1, %3; not.b32 %0, %0;");
  WORD("shr.s32 %0, %1, %3;");
  WORD("shf.l.wrap.b32 %0, %1, %2, %3;");
  WORD("shf.r.clamp.b32 %0, %1, %2, %3;");
  WORD("bfe.u32 %0, %1, %3, 5;");
  WORD("bfe.s32 %0, %1, 7, %3;");
  WORD("bfi.b32 %0, %1, %2, %3, 9;");
  WORD("{.reg .b32 n; popc.b32 n, %1; brev.b32 %0, %2; clz.b32 %0, %0; "
       "mad.lo.u32 %0, n, 64, %0;}");
  WORD("bmsk.clamp.b32 %0, 3, %3;");
  WORD("bfind.u32 %0, %3;");
  WORD("lop3.b32 %0, %1, %2, 0x0F0F3355, 0xCA;");
  WORD("prmt.b32 %0, %1, %2, %2;");
  WORD("dp4a.s32.u32 %0, %1, %2, %3;");
  WORD("dp2a.hi.s32.s32 %0, %1, %2, %3;");
  WORD("shr.s32 %0, %1, 23; cvt.sat.s8.s32 %0, %0; cvt.s32.s8 %0, %0;");
  WORD("{.reg .pred p, q; setp.lt.s32 p|q, %1, %2; setp.hi.and.u32 p, %3, 9, !q; "
       "selp.b32 %0, 1, 2, p; @q or.b32 %0, %0, 8;}");
  WORD("{.reg .b32 m; mov.u32 m, %%lanemask_le; mov.u32 %0, %%tid.x; xor.b32 %0, %0, m;}");

  WORD("cvt.rn.bf16x2.f32 %0, %4, %5;");
  WORD("cvt.rz.bf16x2.f32 %0, %4, %5;");
  WORD("cvt.rn.f16x2.f32 %0, %4, %5;");
  WORD("cvt.rn.relu.satfinite.f16x2.f32 %0, %4, %5;");
  WORD("{.reg .b16 h; cvt.rp.f16.f32 h, %4; cvt.u32.u16 %0, h;}");
  WORD("cvt.rna.tf32.f32 %0, %4; and.b32 %0, %0, 0xFFFFE000;");
  WORD("{.reg .b16 h; cvt.rn.satfinite.e4m3x2.f32 h, %4, %5; cvt.u32.u16 %0, h;}");
  WORD("{.reg .b16 h; cvt.rn.satfinite.e5m2x2.f32 h, %4, %5; cvt.rn.f16x2.e5m2x2 %0, h;}");
  WORD("{.reg .b16 a, b; mov.b32 {a, b}, %1; and.b16 a, a, 0xFEF7; "
       "cvt.rn.f16x2.e4m3x2 %0, a;}");
  WORD("cvt.rn.bf16x2.f32 %0, %4, %4; fma.rn.relu.bf16x2 %0, %0, %0, %0;");
  WORD("{.reg .b32 a, b; cvt.rn.f16x2.f32 a, %4, %5; cvt.rn.f16x2.f32 b, %5, %4; "
       "set.gt.u32.f16x2 %0, a, b;}");
  WORD("{.reg .f32 a; add.sat.f32 a, %4, 0.25; max.NaN.f32 a, a, 0f3E000000; mov.b32 %0, a;}");

  WORD("{.reg .pred p; shfl.sync.up.b32 %0|p, %3, 2, 0, -1; @p add.s32 %0, %0, %3;}");
  WORD("{.reg .pred p; .reg .f32 r; shfl.sync.down.b32 r|p, %4, 4, 15, -1; "
       "@p add.f32 r, r, %4; mov.b32 %0, r;}");
  WORD("{.reg .pred p; setp.gt.s32 p, %1, 0; vote.sync.ballot.b32 %0, !p, -1;}");
  WORD("redux.sync.min.u32 %0, %2, -1; bar.warp.sync -1;");
}

CONFORMANCE_MODULE(cases, )
