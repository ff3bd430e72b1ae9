// The part of a file that runs on the GPU, which nvcc builds without PyTorch's headers.
#pragma once

#include <string>
#include <vector>

#include "analyzer/frontend/program.h"

namespace cutriage {

/// Blanks every declaration that neither device code names nor what the text has after the file's
/// own end. What the `errors` quote stays too, as nvcc would word them otherwise without it. All
/// that is left stays on its line.
std::string withoutHostCode(const Program &program, const std::string &source,
                            const std::vector<CompileError> &errors);

/// Whether the place is in a function that only the host runs, and that is no template.
bool isInHostFunction(const Program &program, SourcePos place);

/// Each kernel that is defined, with the instances of those that are templates.
std::vector<const clang::ValueDecl *> kernelsOf(const Program &program);

/// An expression for the address of a kernel or a variable, at the end of the file.
std::string addressOf(const clang::ValueDecl &symbol);

}  // namespace cutriage
