// Which statement gave a size its value.
#pragma once

#include "analyzer/host/library.h"

namespace cutriage::host {

/// The statement there has put the integers in these bytes into a variable.
void noteHeld(const Address &place, int64_t size, Location location);

/// The call there has given this result, which matters if it is a tensor with a shape of its own.
void noteMade(const Call &call, const Value &result, Location location);

/// Where a size of a launch was chosen, or 0. What the kernel also gets as an argument is a size of
/// the problem, so the choice lies in a later statement.
Location originOf(const Int &size, const std::vector<Value> &arguments);

}  // namespace cutriage::host
