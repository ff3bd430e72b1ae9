#include "triage/diagnose/build_cause.h"

#include <gmock/gmock.h>

namespace cutriage {
namespace {

TEST(BuildCauses, AreFinerForTheCommonestErrors) {
  const auto causeOf = [](const std::string &message, const std::string &source) {
    const Diagnostic error{.pos = {1}, .message = message};
    return finerBuildCause(buildCause(error, false), error, source);
  };
  const auto ambiguous = [](const std::string &name, const std::string &types) {
    return "more than one instance of overloaded function \"" + name +
           "\" matches the argument list: argument types are: (" + types + ")";
  };
  const std::string dispatch = "AT_DISPATCH_FLOATING_TYPES_AND_HALF";
  EXPECT_EQ(causeOf("identifier \"scalar_t\" is undefined", dispatch), Cause::OutsideDispatch);
  EXPECT_EQ(causeOf("identifier \"scalar_t\" is undefined", ""), Cause::UndeclaredName);
  EXPECT_EQ(causeOf("identifier \"N\" is undefined", "#pragma unroll N"), Cause::UnrollMacro);
  EXPECT_EQ(causeOf(ambiguous("min", "const int, int64_t"), ""), Cause::MixedMinMax);
  EXPECT_EQ(causeOf(ambiguous("min", "const c10::Half, c10::Half"), dispatch),
            Cause::UnsupportedDtype);
  EXPECT_EQ(causeOf(ambiguous("pow", "int, long"), dispatch), Cause::AmbiguousCall);
}

}  // namespace
}  // namespace cutriage
