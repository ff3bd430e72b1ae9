// Edits that the syntax allows, and that might mend a kernel. Whether one does is for others to
// say.
#pragma once

#include <string>
#include <vector>

#include "analyzer/source.h"

namespace cutriage {

class Program;
struct CompileError;

struct Variation {
  /// What the changed code is for.
  enum class Role {
    Build,  ///< It says what the code was plainly meant to say, in a way that compiles.
    Index,
    Bound,  ///< A guard, or the end of a loop.
    Launch,
    SharedSize,
    Shape,
    Value,
    Order,
    Exchange,  ///< Between threads.
    Barrier,
    Start,  ///< The first value of a variable or a tensor.
    Precision,
    Width,  ///< Of an integer.
  };
  Role role = Role::Build;
  Fix fix;
  /// From 0, where the code around it speaks for the edit, to about 5 for a blind one.
  unsigned doubt = 0;
  /// From the nearest lead: steps along definitions, guards, calls and launches.
  unsigned distance = 0;
};

/// A line under suspicion.
struct Lead {
  unsigned line = 0;
  unsigned distance = 0;
};

/// For a file that compiles.
std::vector<Variation> findVariations(const Program &program, const std::string &source,
                                      const std::vector<Lead> &leads);

/// None of them takes a computation away.
std::vector<Variation> findMends(const Program &program, const std::string &source,
                                 const CompileError &error);

}  // namespace cutriage
