// A project asks for __NVCC__ to learn that it is CUDA. A library asks to use what Clang lacks.
#pragma once

namespace clang {
class Preprocessor;
}  // namespace clang

namespace cutriage {

/// From here on, __NVCC__ is defined everywhere but in system headers.
void defineNvccForUserCode(clang::Preprocessor &preprocessor);

}  // namespace cutriage
