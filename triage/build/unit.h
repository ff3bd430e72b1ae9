// One kernel on its way to nvcc, and the text that nvcc gets for a batch of them.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "lint/candidate/recipe.h"
#include "llvm/ADT/BitVector.h"
#include "support/files.h"
#include "triage/build/outline.h"

namespace cutriage {

class HeaderIndex;

/// What lint expects of nvcc. It chooses a kernel's batch and checks the batch's verdict.
enum class Forecast {
  None,
  Builds,
  Unresolved,    ///< Compiles, with a symbol that nothing defines.
  FailsAtPtxas,  ///< Costs its batch nothing, as ptxas takes each member by itself.
  FailsEarly,    ///< Stops its batch in the front end.
};

struct Unit {
  size_t index = 0;  ///< Of its order.
  std::string source;
  Outline outline;
  Forecast forecast = Forecast::None;
  bool alone = false;  ///< No batch can take it.
  bool maySplit = false;
  bool isSlow = false;  ///< As its order says.
  Recipe recipe;
  Path localHeaders;           ///< See findLocalHeaders.
  std::vector<Path> readable;  ///< The kernel's folders, where it has local headers.

  // For a batch only.
  std::vector<std::string> includes;
  llvm::BitVector headerFiles;
  bool headersTakeConstantMemory = false;  ///< Every image of its batch would lack that much.
  std::vector<std::string> globalNames;    ///< Its outer names that a header declares too.
};

using Batch = std::vector<std::shared_ptr<Unit>>;

/// The kernel's folder, where it may include a file from there or from the recipe's folders. Else
/// nothing, and those are taken out of the recipe. An error means that the kernel includes what is
/// no regular file, such as a FIFO.
llvm::Expected<Path> findLocalHeaders(const Path &path, const std::string &source, Recipe &recipe);

Unit makeUnit(std::string source, Recipe recipe, Path localHeaders, Forecast forecast);

/// Fills in what a batch needs, or else leaves the unit alone. The first lookups take seconds.
void prepareForBatch(Unit &unit, HeaderIndex &headers);

/// The headers that `prepareForBatch` looks up for a text that builds.
std::vector<std::string> headersInBatch(const std::string &source);

/// Takes up to `size` units out of `pool`, in an order in which each includes at least the headers
/// of all before it. So no kernel sees a header that it does not include itself.
Batch takeBatch(Batch &pool, size_t size);

/// The one file that is compiled for a batch, or for a unit that is built alone.
std::string batchSource(const Batch &batch);

/// The file for a companion of the unit.
std::string companionSource(const Unit &unit, const Companion &companion);

/// The file for a text in the unit's place.
std::string plainSource(const Unit &unit, const std::string &text, bool dispatches);

}  // namespace cutriage
