// Fixes that change a word or an operator where the analysis points.
#pragma once

#include "rules/rule.h"

namespace cutriage::device_rules {

/// `empty(` or `empty_like(` in the call at `allocation` becomes `zeros(` or `zeros_like(`.
std::optional<Fix> allocateZeros(const Facts &facts, SourcePos allocation);

/// An `a += b;` that races with itself becomes an atomicAdd.
std::optional<Fix> addAtomically(const Facts &facts, const Hazard &race);

/// A product within a subscript, with the operator at `product`, is made in 64 bits.
std::optional<Fix> widenProduct(const Facts &facts, SourcePos product);

}  // namespace cutriage::device_rules
