// The parts of triage that turn text into records.
#include <gmock/gmock.h>

#include <cmath>

#include "rules/taxonomy.h"
#include "tests/helpers.h"
#include "triage/build/diagnostics.h"
#include "triage/build/members.h"
#include "triage/build/outline.h"
#include "triage/diagnose/build_cause.h"

namespace cutriage {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

TEST(Outline, BlanksIncludesAndKeepsTheLines) {
  const Outline outline = outlineSource(
      "#include <a/b.h> // why\n /* c */ #  include \"c.h\"\n#define N \\\n (4)\n"
      "const char *s = \"#include <d> {\";\nint f(int x) { int y; }\n");
  EXPECT_TRUE(outline.batchable);
  EXPECT_THAT(outline.includes, ElementsAre("<a/b.h>", "\"c.h\""));
  EXPECT_THAT(outline.macros, ElementsAre("N"));
  EXPECT_THAT(outline.outerNames, ElementsAre("f", "s"));
  EXPECT_THAT(outline.body, testing::StartsWith(std::string(16, ' ') + " // why\n"));
  EXPECT_EQ(std::ranges::count(outline.body, '\n'), 6);
}

TEST(Outline, KeepsApartWhatANamespaceWouldChangeOrNotContain) {
  for (const char *source :
       {"CHECK(x, {", "void f(]", "#if 1\n}\n#endif", "#if 1\n", "#endif\n", "#else\n",
        "#pragma pack(1)", "extern \"C\" void f();", "namespace std {}", "TORCH_LIBRARY(a, m) {}",
        "#define OPEN {", "PYBIND11_MODULE(other, m) {}", "#define A\n#include <a.h>",
        "#if 1\n#include <a>\n#endif", "void f() {\n#include <a>\n}", "#include NAME",
        "#define C 'a", "#error no"})
    EXPECT_FALSE(outlineSource(source).batchable) << source;
  for (const char *source :
       {"using namespace std;", "#if A\n#else\n#endif", "#pragma unroll\n",
        "#define A\n#include <map>", "PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) {}",
        "// {\nchar c = '{';", "auto s = R\"({)\";"})
    EXPECT_TRUE(outlineSource(source).batchable) << source;
}

TEST(Outline, CutsTheTextWhereItsBracketsGoWrong) {
  const std::pair<const char *, const char *> cases[] = {
      {"void f() {\nif (a) {", "void f() {\nif (a) {\n}};"},
      {"int a;\n}\n#include <b>\nnamespace std {", "int a;\n0\n;"},
      {"void f() {\n/* open", "void f() {\n\n};"},
      {"int a;\n```", "int a;\n`\n;"}};
  for (const auto &[source, body] : cases) {
    const Outline outline = outlineSource(source);
    EXPECT_TRUE(outline.batchable) << source;
    EXPECT_EQ(outline.body, body);
    EXPECT_EQ(outline.cutAtLine, 3) << source;
  }
}

TEST(Outline, KeepsApartWhatWouldRunOnIntoTheNextLines) {
  for (const char *source : {"#pragma unroll /* a", "#include <a>\rint x;", "{ // a \\"})
    EXPECT_FALSE(outlineSource(source).batchable) << source;
  EXPECT_TRUE(outlineSource("#include <a>\r\nint x;\r\n").batchable);
}

TEST(Outline, NoticesTruncationAndTheFullApi) {
  EXPECT_TRUE(outlineSource("void f() { g(").endsEarly);
  EXPECT_TRUE(outlineSource("int x; /* and").endsEarly);
  EXPECT_FALSE(outlineSource("void f() { if (x) { }").endsEarly);
  EXPECT_TRUE(outlineSource("namespace F = torch::nn::functional;").needsFullApi);
  EXPECT_FALSE(outlineSource("torch::Tensor nn;").needsFullApi);
}

TEST(Outline, CountsTheSubscriptsThatUnrollingAdds) {
  const std::pair<const char *, double> cases[] = {
      {"#pragma unroll 8\nfor (;;) { a[0] = b[1]; } c[2];", 14},
      {"#pragma unroll 8\nfor (i = 0; i < n; ++i) a[i] = 0; { c[2]; }", 7},
      {"#pragma unroll 8\nfor (;;) {\n#pragma unroll 4\nfor (;;) { a[0]; } b[0]; }", 38},
      {"#pragma unroll\nfor (;;) a[0];\n#pragma unroll N\nfor (;;) a[0];", 0},
      {"}}\na[0];", 0}};
  for (const auto &[source, added] : cases)
    EXPECT_EQ(outlineSource(source).unrolledSubscripts, added) << source;
}

TEST(Members, AreFoundInAndTakenOutOfText) {
  EXPECT_EQ(memberNamedIn("_ZN13" + memberNamespace(12, "a") + "1kEPf"), 12);
  EXPECT_EQ(memberNamedIn("cutriage_kernel"), std::nullopt);
  EXPECT_EQ(memberNamedIn(seamFile(3)), std::nullopt);
  EXPECT_NE(memberModule(0, "a"), memberModule(0, "b"));
  EXPECT_EQ(memberOfSeam(seamFile(3)), 3);
  EXPECT_EQ(
      withoutMemberNames(memberNamespace(3, "a") + "::f at " + memberFile(3) + " cutriage_kx"),
      "f at kernel.cu cutriage_kx");
}

TEST(Diagnostics, OfTheFrontEndFollowTheirTrailToAMember) {
  const auto found = parseDiagnostics(R"(cutriage_k2_.cu(7): warning #177-D: variable "a" is unused
  int a; // x.cu(3): error: quoted source
      ^

/usr/include/sort.h(45): error: no operator "<" matches these operands
          detected during:
            instantiation of "void sort(T) [with T=cutriage_k4_0123456789abcdef::A]" at line 18 of /usr/include/b.h
            instantiation of "void order(T) [with T=cutriage_k4_0123456789abcdef::A]" at line 9 of cutriage_k4_.cu

cutriage_k5_.cu(3): error: no instance of function "cutriage_k5_0123456789abcdef::f" matches the argument list
            argument types are: (int)
At end of source: error: expected a "}"
)",
                                      "frontend");
  ASSERT_EQ(found.size(), 4);
  EXPECT_EQ(found[0].diagnostic,
            (Diagnostic{"frontend", "warning", "", {7}, "variable \"a\" is unused"}));
  EXPECT_EQ(found[1].member, 4);
  EXPECT_EQ(found[1].diagnostic.pos.line, 9);
  EXPECT_THAT(found[1].diagnostic.message, HasSubstr("(in sort.h)"));
  EXPECT_EQ(found[2].diagnostic.message,
            "no instance of function \"f\" matches the argument list argument types are: (int)");
  EXPECT_EQ(found[3].member, std::nullopt);
}

TEST(Diagnostics, OfTheHostCompilerComeAfterTheirTrail) {
  const auto found = parseDiagnostics(R"(/usr/include/a.h: In instantiation of 'void g(T)':
cutriage_k1_.cu:12:5:   required from here
/usr/include/a.h:3:9: error: static assertion failed
/usr/include/b.h: In function 'void h()':
/usr/include/b.h:4:1: error: of nobody
cutriage_k2_.cu:6:10: fatal error: x.h: No such file or directory
)",
                                      "host");
  ASSERT_EQ(found.size(), 3);
  EXPECT_EQ(found[0].member, 1);
  EXPECT_EQ(found[0].diagnostic.pos.line, 12);
  EXPECT_EQ(found[1].member, std::nullopt);
  EXPECT_EQ(found[2].diagnostic.pos, (SourcePos{6, 10}));
}

TEST(Diagnostics, OfTheDeviceBackEndNameFunctionsReadably) {
  const auto found = parseDiagnostics(
      "ptxas fatal   : Unresolved extern function '_ZN28cutriage_k1_0123456789abcdef1uEf'\n"
      "ptxas fatal   : Ptx assembly aborted due to errors\n"
      "warning: cutriage_k3_.cu(2): Warning: Cannot store to constant memory\n"
      "cutriage_k4_.cu(8): Error: Formal parameter space overflowed in function "
      "_ZN28cutriage_k4_0123456789abcdef1kEPf\n",
      "ptxas");
  ASSERT_EQ(found.size(), 3);
  EXPECT_EQ(found[0].diagnostic.message, "Unresolved extern function 'u(float)'");
  EXPECT_EQ(found[1].diagnostic.severity, "warning");
  EXPECT_EQ(found[2].member, 4);
  EXPECT_THAT(found[2].diagnostic.message, testing::EndsWith("in function k(float*)"));
}

TEST(BuildCause, FollowsTheMessage) {
  const std::pair<const char *, Cause> cases[] = {
      {R"(identifier "tile" is undefined)", Cause::UndeclaredName},
      {R"(identifier "FLT_MAX" is undefined)", Cause::MissingInclude},
      {R"(identifier "__fast_tanh" is undefined)", Cause::NoSuchApi},
      {R"(class "at::Tensor" has no member "rows")", Cause::NoSuchApi},
      {R"(identifier "limit" is undefined in device code)", Cause::ExecutionSpace},
      {R"(declaration is incompatible with previous "buffer")", Cause::SharedRedeclared},
      {R"("n" has already been declared in the current scope)", Cause::Redefinition},
      {"expression must have a constant value", Cause::NonConstantSize},
      {R"(more than one instance of overloaded function "f" matches)", Cause::AmbiguousCall},
      {R"(no instance of function "unrolled" matches)", Cause::TypeMismatch},
      {"too few arguments in function call", Cause::TypeMismatch},
      {"File uses too much global constant data", Cause::ResourceLimit},
      {"Feature 'tcgen05' not supported on .target 'sm_90'", Cause::WrongArchitecture},
      {R"(expected a ";")", Cause::Syntax},
      {"what no compiler has said", Cause::Unknown}};
  for (const auto &[message, cause] : cases) {
    EXPECT_EQ(buildCause({.message = message}, false), cause) << message;
  }
  EXPECT_EQ(buildCause({.message = R"(expected a "}")"}, true), Cause::TruncatedSource);
}

}  // namespace
}  // namespace cutriage
