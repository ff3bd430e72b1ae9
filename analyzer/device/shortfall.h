// Why no store reaches an element: which one limit, if it were wider, would let a thread get there.
#pragma once

#include <span>

#include "analyzer/device/access_model.h"

namespace cutriage::device {

/// A launch, with what is needed to model it again.
struct Writer {
  unsigned step = 0;
  llvm::Function *kernel = nullptr;
  const Launch *launch = nullptr;
};

/// For an element of a global buffer that none of the writers stores to.
std::optional<Shortfall> explainUnwritten(const Element &element, std::span<const Writer> writers,
                                          llvm::StringRef fileName, Memory &memory);

/// For a read of a shared or local array. Nothing where the read is as likely to be at fault as the
/// stores before it.
std::optional<Shortfall> explainUninitialized(const Hazard &read, const Writer &writer,
                                              llvm::StringRef fileName, Memory &memory);

}  // namespace cutriage::device
