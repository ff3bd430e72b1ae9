#pragma once

namespace clang {
class Sema;
}

namespace cutriage {

/// Leaves `module.def(...)` uninstantiated where its signature shows that it compiles. pybind11's
/// templates would otherwise take two thirds of a kernel's time. Call it at the end of the input.
void skipPlainBindings(clang::Sema &sema);

}  // namespace cutriage
