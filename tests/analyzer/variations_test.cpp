// The edits that a file is offered, with no build involved.
#include <gmock/gmock.h>

#include "analyzer/frontend/build_flags.h"
#include "lint/sifter.h"
#include "llvm/ADT/STLExtras.h"
#include "rules/fix.h"
#include "tests/helpers.h"

namespace cutriage {
namespace {

class Variations : public testing::Test {
 protected:
  Case textOf(const std::string &source) const {
    return {.path = folder_.path() / "kernel.cu", .source = source};
  }

  /// Each row is a piece of the source, what an edit makes of it, and the most doubt it may have.
  void expectOffered(const std::string &code,
                     const std::vector<std::tuple<std::string, std::string, unsigned>> &rows) {
    const std::string source = kHeader + code;
    std::map<std::string, unsigned> doubts;
    for (const Variation &one : sifter_->vary(textOf(source), {}))
      doubts.try_emplace(applyFixes(source, {one.fix}).text, one.doubt);
    for (const auto &[before, after, doubt] : rows) {
      std::string expected = source;
      expected.replace(expected.find(before), before.size(), after);
      EXPECT_LE(doubts.try_emplace(expected, 99).first->second, doubt) << after;
    }
  }

  /// By the first mend of each error that takes that error away.
  std::string mended(const std::string &code) {
    std::string source = kHeader + code;
    Sifting sifting = sifter_->sift(textOf(source), "").value();
    for (std::string before; !sifting.compiles && std::exchange(before, source) != source;)
      for (const Variation &mend : std::vector(sifting.variations)) {
        const std::string text = applyFixes(source, {mend.fix}).text;
        const Sifting after = sifter_->sift(textOf(text), "").value();
        if (mend.role != Variation::Role::Build ||
            (!after.compiles && after.errors[0].message == sifting.errors[0].message))
          continue;
        std::tie(source, sifting) = std::tie(text, after);
        break;
      }
    return sifting.compiles ? source.substr(kHeader.size()) : sifting.errors[0].message;
  }

  void expectMended(const std::string &code, const std::vector<std::string> &pieces) {
    const std::string result = mended(code);
    for (const std::string &piece : pieces) EXPECT_THAT(result, testing::HasSubstr(piece));
  }

  const std::string kHeader = "#include <torch/extension.h>\n";
  const TestFolder folder_;
  const std::unique_ptr<Sifter> sifter_ = must(Sifter::create({}, {}));
};

TEST_F(Variations, OfIndexesAndGuards) {
  expectOffered(R"(
__global__ void k(const float *x, float *y, int rows, int cols) {
  __shared__ float tile[8][8];
  int r = blockIdx.y * blockDim.y + threadIdx.y;
  int c = blockIdx.y * blockDim.y + threadIdx.y;
  int plane = blockIdx.x * blockDim.y + threadIdx.x;
  int late = blockIdx.z;
  if (late >= rows || r >= rows) return;
  late = late / 2;
  if (c < cols) tile[r][c] = x[r * rows + c];
  for (int i = 0; i <= cols; i += blockDim.x) y[r * cols + c] = tile[i][0] * 2;
}
__global__ void g(float *y, int n) {
  int i = blockIdx.x * blockDim.x * 2 + threadIdx.x;
  y[i] = 1;
})",
                {{"c = blockIdx.y * blockDim.y + threadIdx.y",
                  "c = blockIdx.x * blockDim.x + threadIdx.x", 0},
                 {"blockIdx.x * blockDim.y", "blockIdx.x * blockDim.x", 1},
                 {"late >= rows || ", "", 0},
                 {"r * rows + c", "r * cols + c", 1},
                 {"y[r * cols + c]", "y[c * rows + r]", 1},
                 {"tile[r][c]", "tile[c][r]", 2},
                 {"x[r * rows + c]", "x[plane + r * rows + c]", 2},
                 {"i <= cols", "i < cols", 1},
                 {"i <= cols", "i <= rows", 4},
                 {"+= blockDim.x", "+= blockDim.x * gridDim.x", 3},
                 {"blockDim.x * 2", "blockDim.x", 2},
                 {"  y[i] = 1;", "  if (i >= n) return;\n  y[i] = 1;", 0}});
}

TEST_F(Variations, OfValuesAndStatements) {
  expectOffered(
      R"(
__device__ float total(float v) { return v + __shfl_down_sync(~0u, v, 1); }
template <class T> __global__ void k(const T *x, float *y, int n, float scale) {
  using Wide = T;
  Wide squares = 0;
  float top = 0, sum = 1, parts[4], v = x[0], unset;
  const int eighth = n / 8;
  squares += x[1];
  top = fmaxf(top + v, 0.f);
  sum += __expf(v) / eighth;
  sum *= v;
  parts[0] = unset = 0.5f * v * (1 + tanhf(0.8f * (v + 0.044715f * v * v * v)));
  sum = total(sum);
  if (threadIdx.x == 0) y[0] = sum;
})",
      {{"Wide = T", "Wide = float", 0},
       {"top = 0", "top = -INFINITY", 1},
       {"sum = 1", "sum = 0", 0},
       {"unset;", "unset = 0;", 0},
       {"fmaxf(top + v, 0.f)", "fmaxf(top, 0.f) + v", 2},
       {"fmaxf", "fminf", 4},
       {"__expf", "expf", 1},
       {"/ eighth", "/ n", 2},
       {"  sum *= v;", "  for (int each = 0; each < 4; ++each) parts[each] *= v;\n  sum *= v;", 2},
       {"  squares +=", "  __syncthreads();\n  squares +=", 1},
       {"tanhf(0.8f * (v + 0.044715f * v * v * v))", "erff(v * 0.70710678f)", 0},
       {"  sum = total(sum);\n", "", 1},
       {"  sum = total(sum);\n  if (threadIdx.x == 0) ", "  ", 1},
       {"y[0] = sum", "y[0] = sum * scale", 2},
       {"y[0] = sum", "atomicAdd(&y[0], sum)", 2}});
}

TEST_F(Variations, OfLaunchesAlsoInADispatch) {
  expectOffered(R"(
#define TILE 16
#define ROWS 8
#define THREADS 2048
template <class T> __global__ void k(int) { printf("%d", blockIdx.x); }
void f(at::Tensor x, int t) {
  const int batch = x.size(0);
  auto y = at::empty({1}, x.options());
  int blocks = min(99, (t + 7) / 8), cells = batch * t;
  dim3 grid(1, t);
  k<float><<<grid, t, cells>>>(1);
  AT_DISPATCH_ALL_TYPES(x.scalar_type(), "f", [&] { k<scalar_t><<<t / THREADS, THREADS>>>(2); });
})",
                {{"ROWS 8", "ROWS 16", 1},
                 {"THREADS 2048", "THREADS 1024", 0},
                 {"THREADS 2048", "THREADS 4096", 3},
                 {"empty", "zeros", 0},
                 {"{1}", "{}", 0},
                 {"min(99, (t + 7) / 8)", "(t + 7) / 8", 1},
                 {"(t + 7) / 8", "(t + TILE - 1) / TILE", 3},
                 {"batch * t", "batch * 1LL * t", 1},
                 {"grid(1, t)", "grid(batch, t)", 1},
                 {"grid(1, t)", "grid(t, 1)", 2},
                 {"t, cells>>>", "t, (cells) * sizeof(float)>>>", 0},
                 {"t / THREADS", "(t + THREADS - 1) / THREADS", 0},
                 {"THREADS>>>", "THREADS, THREADS * sizeof(float)>>>", 0}});
}

TEST_F(Variations, AreNearerWhereTheBlamedLineDependsOnThem) {
  const std::string source = kHeader + R"(__global__ void k(float *y, float *z, int n) {
  int i = threadIdx.x + 1;
  int j = threadIdx.x + 3;
  y[i] = 5;  // if (i <= 2)
  z[j] = 0;
})";
  std::map<unsigned, unsigned> distances;
  for (const Variation &one : sifter_->vary(textOf(source), {{5, 0}})) {
    distances[one.fix.edits[0].range.begin.line] = one.distance;
    EXPECT_THAT(applyFixes(source, {one.fix}).text, testing::HasSubstr("// if (i <= 2)"));
  }
  EXPECT_EQ(distances[5], 0);
  EXPECT_EQ(distances[3], 1);
  EXPECT_GT(distances[4], 4);
}

TEST_F(Variations, MendNames) {
  expectMended(R"(
device float twice(float v) { return v * width; }
__global__ void scale_fast(float *y, int width) {
  extern __shared__ char raw[];
  const int lanes = 32;
  if (width > 0) {
    float sum = 0;
    sum += twice(y[0]);
  }
  int one = 1;
  int one = 1;
  int half = 1;
  int half = 2;
  cache[0] = sum + half + later(1);
}
__device__ int later(int v) { return v; }
void f(at::Tensor x, int blockCount) {
  CHECK_INPUT(x);
  const int bytes = lanes * sizeof(scalar_t);
  scale<<<blockcount, 1, bytes>>>(nullptr, 2);
  AT_DISPATCH_FLOATING_TYPES(x.scalar_type(), "f", [&] {});
})",
               {"__device__ float twice(float v, int width)", "twice(y[0], width)",
                "  float sum = 0;\n  if (width > 0) {\n    sum +=",
                ("{\n    sum += twice(y[0], width);\n  }\n  int one = 1;\n  int half = 1;\n  int "
                 "half_2 = 2;\n"),
                "sum + half_2", "float *cache = reinterpret_cast<float *>(raw);",
                "__device__ int later(int v);", "#define CHECK_INPUT(x) TORCH_CHECK(",
                "const int lanes = 32;\n  const int bytes = lanes * x.element_size();",
                "scale_fast<<<blockCount"});
}

TEST_F(Variations, MendTypesAndSizes) {
  expectMended(R"(
__constant__ float table[1 << 20];
int pad(int n) { return n + 1; }
template <class T> __device__ float one() { return 1; }
__global__ void k(const float4 *x, float *y, int n, int m) {
  using scalar_t = float;
  __shared__ float warps[1024 / warpSize];
  y[0] = __fabsf(table[n]) + pad(m) + one() + *(const float *)(&__ldg(&y[1]));
}
template <class T> __global__ void s(T *y) { *y = __shfl_down_sync(~0u, *y, 1); }
void f(at::Tensor x, float *y, int64_t size, int n, int m) {
  const int blocks = std::min(size, 9);
  if (n > 2) blocks = 2;
  k<<<blocks, 1>>>(y, y, m);
  AT_DISPATCH_FLOATING_TYPES_AND_HALF(x.scalar_type(), "f", [&] {
    s<<<1, 1>>>(x.data_ptr<scalar_t>());
  });
})",
               {"__device__ float table", "__host__ __device__ int pad", "[1024 / 32]", "= fabsf(",
                "one<scalar_t>()", "(const float *)(&y[1])", "  int blocks = std::min<int64_t>(",
                "(reinterpret_cast<const float4 *>(y), y, n, m)", "AT_DISPATCH_FLOATING_TYPES(x"});
}

TEST_F(Variations, MendSyntaxByTheIndentation) {
  EXPECT_EQ(mended("void f(int n, ) {\n  if (n %% 2) {\n    n = 1;\n  n = 2;\n}\nvoid g() {}\n}\n"),
            "void f(int n ) {\n  if (n % 2) {\n    n = 1;\n  }\n  n = 2;\n}\nvoid g() {}\n");
}

TEST_F(Variations, NeverCopyAVariableThatHoldsWork) {
  EXPECT_THAT(mended(R"(
__global__ void a(float *y) {
  float sum = 0;
  sum += y[0];
}
__global__ void b(float *y) { y[0] = sum; })"),
              testing::HasSubstr("undeclared identifier 'sum'"));
}

}  // namespace
}  // namespace cutriage
