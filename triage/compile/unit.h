// One kernel on its way to nvcc, and the text that nvcc gets for a batch of them.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "llvm/ADT/BitVector.h"
#include "support/files.h"
#include "triage/compile/outline.h"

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
  bool alone = false;  ///< Gets a plain build.
  bool fastMath = true;
  Path localHeaders;  ///< The kernel's folder, where it includes a file from there.

  // For a batch only.
  std::vector<std::string> includes;
  llvm::BitVector headerFiles;
  std::vector<std::string> globalNames;  ///< Its outer names that a header declares too.
};

using Batch = std::vector<std::shared_ptr<Unit>>;

/// An error means that the kernel includes what is no regular file, such as a FIFO.
llvm::Expected<Unit> makeUnit(const Path &path, std::string source, Forecast forecast,
                              HeaderIndex &headers);

/// Takes up to `size` units out of `pool`, in an order in which each includes at least the headers
/// of all before it. So no kernel sees a header that it does not include itself.
Batch takeBatch(Batch &pool, size_t size);

/// The one file that is compiled for a batch, or for a unit that is built alone.
std::string batchSource(const Batch &batch);

/// The device code alone of a member whose namespace is `space`. Nothing where a header is missing.
std::optional<std::string> deviceSource(const std::string &source, const std::string &space,
                                        HeaderIndex &headers);

}  // namespace cutriage
