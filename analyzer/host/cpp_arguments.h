// The arguments of a written call as a caller in C++ would pass them.
#pragma once

#include "analyzer/host/python.h"
#include "analyzer/host/unit.h"

namespace cutriage::host {

struct StructField {
  std::string name;
  clang::QualType type;
  int64_t offset = 0;
};

/// Of a struct of the user's, with those of its bases; none for any other type.
std::vector<StructField> fieldsOf(Unit &unit, clang::QualType type);

bool isStream(const Type &type);

/// As fromPython. Besides, a tensor gives a pointer its data, a dict fills a struct, a number is an
/// enumerator, and None is the caller's stream.
std::optional<Value> fromCpp(Unit &unit, const Python &object, clang::QualType written);

}  // namespace cutriage::host
