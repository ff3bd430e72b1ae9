// What a call's host code compared and asked of its arguments, for a search that changes them.
#pragma once

#include <set>

#include "analyzer/host/library.h"

namespace cutriage::host {

/// A tensor argument goes by the number in its TaskValue::integer.
struct Trace {
  struct Test {
    enum class Kind { Equal, Less, Remainder, DType, Sizes, Text };
    Kind kind = Kind::Equal;
    Location where = 0;
    int64_t left = 0, right = 0;
    std::vector<int64_t> leftSizes, rightSizes;
    std::string leftText, rightText;
    size_t asked = 0;  ///< How much of Trace::asked came before it.

    bool holds() const;
  };
  /// What the code has learnt of a tensor.
  struct Knowledge {
    std::set<int64_t> dims;
    bool dtype = false;
  };

  std::vector<Test> tests;
  std::vector<int64_t> asked;  ///< The tensors that library calls got, in order.
  std::map<int64_t, Knowledge> known;
  std::set<Location> passed;    ///< The tests and the statements that ran to their end.
  std::set<Location> launches;  ///< As Unit::siteOf names them.

  void note(Test test);
  /// Two integers of that type.
  void noteEqual(const Type &type, int64_t left, int64_t right, Location where);
  void note(const Call &call, Location where);
};

}  // namespace cutriage::host
