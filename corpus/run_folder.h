// A KernelBench run: runs/NAME/level_1_problem_19_sample_0_kernel.py, and its verdicts.
#pragma once

#include <optional>

#include "corpus/record.h"

namespace cutriage {

/// What a candidate's file name says.
struct CandidateName {
  std::optional<unsigned> problem;
  unsigned sample = 0;
};

CandidateName candidateName(const Path &file);

/// Whether a Python file met in a folder is a candidate: by its name, or as it defines `ModelNew`.
bool looksLikeCandidate(const Path &file);

/// The folder `KernelBench` beside `runs`, where a run in a checkout has its tasks.
std::optional<Path> tasksOfRun(const Path &candidate);

/// Fills in what the run's own files say of the candidate, if anything. Thread-safe.
void readVerdict(const Case &candidate, Record &record);

}  // namespace cutriage
