// Pointers that are not arguments: those to functions, and those that variables start with.
#pragma once

#include <optional>
#include <vector>

#include "llvm/ADT/STLFunctionalExtras.h"
#include "llvm/IR/GlobalVariable.h"

namespace cutriage::cuda {

/// Puts a direct call of each function that it may mean before each call through a pointer. Returns
/// whether there was one.
bool resolveIndirectCalls(llvm::Function &kernel);

/// The address of a function becomes a number that stands for it, in any kernel.
void numberFunctions(llvm::Function &kernel);

using AddressOf = llvm::function_ref<std::optional<uint64_t>(const llvm::GlobalVariable &)>;

/// What a variable with an initializer starts with. Nothing where that cannot be told.
std::optional<std::vector<uint8_t>> initialBytesOf(const llvm::GlobalVariable &variable,
                                                   AddressOf addressOf);

}  // namespace cutriage::cuda
