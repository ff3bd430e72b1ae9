// What becomes of inline PTX. The conformance kernels check the values that it gives.
#include "tests/cuda/inline_ptx.h"

#include <gtest/gtest.h>

#include "llvm/IR/Verifier.h"

namespace cutriage {
namespace {

class InlinePtx : public testing::Test {
 protected:
  const llvm::Function &normalized(llvm::StringRef text) {
    const llvm::Function &function = normalizedPtx(module_, text);
    EXPECT_FALSE(llvm::verifyFunction(function, &llvm::errs())) << text.str();
    return function;
  }

 private:
  llvm::LLVMContext context_;
  llvm::Module module_{"ptx", context_};
};

TEST_F(InlinePtx, ARealStaysARealSoThatLintCanFollowIt) {
  const llvm::BasicBlock &code =
      normalized("{ .reg .f32 t; mov.b32 t, $1; add.f32 $0, t, t; }").front();
  EXPECT_EQ(code.size(), 2);
  EXPECT_EQ(code.front().getOpcode(), llvm::Instruction::FAdd);
}

TEST_F(InlinePtx, AccessesAndPredicatesAreTranslated) {
  for (const char *text :
       {"st.shared.v2.f32 [$2 + 8], {$1, $1}; ld.shared.f32 $0, [$2];",
        "ld.global.s8 r, [$4]; cvt.rn.f32.s32 $0, r;",
        "atom.add.noftz.f16 h, [$4], $3; cvt.f32.f16 $0, h;",
        "mov.b32 $0, $1; setp.ltu.f32 p, $1, 0f3F800000; @p neg.f32 $0, $1;",
        "setp.ne.b32 p, $2, 0; @!p ld.global.f32 $0, [$4 + -4];",
        "// a comment\n mov.f32 $0, 1.5; /* another */ fence.proxy.async;",
        "prefetch.global.L2 [$4]; activemask.b32 $0;",
        "mov.f32 $0, $1; L: add.f32 $0, $0, $1; setp.lt.f32 p, $0, 9.0; @p bra L;",
        "setp.eq.u32 p, $2, 0; @p exit; mov.u32 $0, %cluster_ctarank;",
        "isspacep.shared p, $4; selp.f32 $0, $1, 0.0, p;"})
    EXPECT_EQ(ptxLeftIn(normalized(text)), nullptr) << text;
}

TEST_F(InlinePtx, WhatIsNotUnderstoodStaysAsItWas) {
  using enum cuda::Operation::Kind;
  const std::pair<const char *, cuda::Operation::Kind> samples[] = {
      {"", Opaque},
      {"add.f32 $0, $1;", Opaque},
      {"add.rz.f32 $0, $1, $1;", Opaque},
      {"add.cc.s32 $0, $2, $2;", Opaque},
      {"cvt $0;", Opaque},
      {"cvt.f32.f8 $0, $1;", Opaque},
      {"mov.b32 $0, {};", Opaque},
      {"mov.b32 $0, %smid;", Opaque},
      {"selp.f32 $0, $1;", Opaque},
      {"neg.f32 $0, $1; @", Opaque},
      {"neg.f32 $0, $1; bra NOWHERE;", Opaque},
      {"{ A: neg.f32 $0, $1; } { A: }", Opaque},
      {"neg.f32 $0, $1; mbarrier.pending_count.b64 r, $4;", Unsupported},
      {"neg.f32 $0, $1; cp.async.bulk.tensor.3d.im2col [$2], [$4, {$2}];", Unsupported},
      {"wgmma.mma_async.m64n8k16.f32.f16.f16 {$0}, $4, $4, 1;", Unsupported},
      {"ld.global.b128 $0, [$4];", Unsupported},
      {"mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {$0}, {$2}, {$2}, {$1};", Opaque},
      {"mov.b32 $0, $1; cp.async.ca.shared.global [$2], [$4], 3;", Unsupported}};
  for (const auto &[text, kind] : samples) {
    const llvm::Function &function = normalized(text);
    ASSERT_EQ(ptxLeftIn(function), &function.front().front()) << text;
    EXPECT_EQ(cuda::operationOf(*ptxLeftIn(function)).kind, kind) << text;
  }
}

TEST_F(InlinePtx, TheStatementThatIsNotUnderstoodIsNamed) {
  const auto nameOf = [&](const char *text) {
    return cuda::operationOf(*ptxLeftIn(normalized(text))).name;
  };
  EXPECT_EQ(nameOf("{ .reg .b32 r; mov.b32 r, $2; vadd4.u32.u32.u32 $0, r, r, r; }"),
            "the inline PTX 'vadd4.u32.u32.u32'");
  EXPECT_EQ(nameOf("tcgen05.fence::after_thread_sync;"),
            "Blackwell's inline PTX 'tcgen05.fence::after_thread_sync'");
  EXPECT_EQ(nameOf("redux.sync.max.f32 $0, $2, -1;"),
            "Blackwell's inline PTX 'redux.sync.max.f32'");
}

}  // namespace
}  // namespace cutriage
