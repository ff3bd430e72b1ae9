#include "report/training.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <nlohmann/json.hpp>

#include "llvm/ADT/StringExtras.h"
#include "report/feedback.h"
#include "report/fingerprint.h"
#include "report/traits.h"
#include "support/parallel.h"
#include "support/process.h"
#include "support/text.h"

namespace cutriage::reporting {
namespace {

/// Empty where nothing says which task it is.
std::string taskKey(const StoredKernel &kernel) {
  if (!kernel.task.empty()) return kernel.task;
  return kernel.label ? kernel.label->taskSha256 : "";
}

/// Only kernels with the same one can stand in for each other.
auto peerKey(const StoredKernel &kernel) {
  return std::tuple(taskKey(kernel), kernel.level, kernel.isPython);
}

bool wentWrong(const Label &label) { return concernOf(label) <= Concern::LatentBug; }

/// The best first.
constexpr std::array<std::string_view, 3> kNearestKinds = {
    "nearest_passing", "nearest_passing_in_part", "nearest_recorded_correct"};

/// An index of kNearestKinds; absent for a kernel that is no model for another.
std::optional<size_t> rankAsModel(const StoredKernel &kernel) {
  const std::optional<Label> &label = kernel.label;
  if (kernel.outdated || kernel.source.empty() || (label && wentWrong(*label))) return std::nullopt;
  const bool recordedCorrect = kernel.recorded == RecordedClass::Correct;
  if (label && label->outcome == Outcome::Passes) return 0;
  if (label && label->outcome == Outcome::PassesInPart && label->maxDiff &&
      (recordedCorrect || kernel.recorded == RecordedClass::None))
    return 1;
  return recordedCorrect ? std::optional<size_t>(2) : std::nullopt;
}

/// A verdict holds only for the task file that it was reached on.
bool sameTaskFile(const StoredKernel &left, const StoredKernel &right) {
  if (!left.label || !right.label) return true;
  const std::string &a = left.label->taskSha256, &b = right.label->taskSha256;
  return a.empty() || b.empty() || a == b;
}

std::optional<Target> fixOf(const StoredKernel &kernel, const Fingerprint &print) {
  const std::optional<Patch> &patch = kernel.label->patch;
  if (!patch || !isPass(patch->outcome)) return std::nullopt;
  const std::optional<std::string> fixed = patched(kernel.source, patch->diff);
  if (!fixed) return std::nullopt;
  return Target{.kind = patch->outcome == Outcome::Passes ? "verified_fix" : "partly_verified_fix",
                .fixedSource = *fixed,
                .similarity = similarity(print, fingerprintOf(*fixed, kernel.isPython))};
}

/// Indices of the kernels, by their rank as a model.
using Models = std::array<std::vector<size_t>, kNearestKinds.size()>;

Target nearestOf(size_t index, const Models &models, const std::vector<StoredKernel> &kernels,
                 const std::vector<Fingerprint> &prints) {
  Target best;
  for (size_t rank = 0; rank < models.size() && best.nearest == nullptr; ++rank)
    for (const size_t model : models[rank]) {
      // The same code with a better verdict is luck, and teaches nothing.
      if (prints[model].whole == prints[index].whole) continue;
      if (!sameTaskFile(kernels[model], kernels[index])) continue;
      const double near = similarity(prints[index], prints[model]);
      if (best.nearest == nullptr || near > best.similarity)
        best = {.kind = kNearestKinds[rank], .nearest = &kernels[model], .similarity = near};
    }
  return best;
}

/// The compiler's or the run's first error, or else lint's first finding of the root cause.
std::string diagnosticOf(const Label &label) {
  if (const Diagnostic *error = firstError(label)) return error->message;
  for (const Finding &finding : label.findings)
    if (finding.cause == label.rootCause) return finding.message;
  return "";
}

Json rowJson(const TrainingRow &row, const std::string &taskSource) {
  const StoredKernel &kernel = *row.kernel, *nearest = row.target.nearest;
  const Label &label = *kernel.label;
  // As text, since a loader cannot tell the type of an empty list.
  const auto asText = [stored = labelToJson(label)](const char *field) {
    return stored.contains(field) ? dumpJson(stored[field]) : "";
  };
  return {{"path", kernel.path},
          {"task", kernel.task},
          {"level", kernel.level.value_or(0)},
          {"operator", operatorFamily(kernel.task)},
          {"split", row.split},
          {"language", kernel.isPython ? "python" : "cuda"},
          {"source", kernel.source},
          {"task_source", taskSource},
          {"outcome", outcomeName(label.outcome)},
          {"root_cause", label.rootCause ? idOf(*label.rootCause) : ""},
          {"evidence", evidenceName(label.evidence)},
          {"line", label.line},
          {"step", label.pointers.step},
          {"element", asText("element")},
          {"related", asText("related")},
          {"other_causes", asText("other_causes")},
          {"summary", label.summary},
          {"feedback", labelFeedback(kernel.source, label)},
          {"diagnostic", diagnosticOf(label)},
          {"device", label.device},
          {"extent", label.extent},
          {"ok", isOk(label)},
          {"target_kind", row.target.kind},
          {"target_source", nearest != nullptr ? nearest->source : row.target.fixedSource},
          {"target_path", nearest != nullptr ? nearest->path : ""},
          {"target_similarity", std::round(row.target.similarity * 1000) / 1000},
          {"duplicate", row.duplicateOf != nullptr},
          {"duplicate_of", row.duplicateOf != nullptr ? row.duplicateOf->path : ""},
          {"source_sha256", label.sourceSha256}};
}

}  // namespace

std::optional<std::string> patched(std::string_view source, std::string_view diff) {
  const std::vector<llvm::StringRef> old = splitLines(source);
  std::vector<llvm::StringRef> lines;
  size_t next = 0;
  bool inHunk = false;
  for (llvm::StringRef line : splitLines(diff)) {
    if (line.consume_front("@@ -")) {
      size_t start = 0;
      if (line.consumeInteger(10, start)) return std::nullopt;
      // A hunk of no old lines names the line before it.
      if (!line.starts_with(",0 ")) --start;
      if (start < next || start > old.size()) return std::nullopt;
      lines.insert(lines.end(), old.begin() + next, old.begin() + start);
      next = start;
      inHunk = true;
    } else if (inHunk && line.starts_with('+')) {
      lines.push_back(line.drop_front());
    } else if (inHunk && (line.starts_with('-') || line.starts_with(' '))) {
      // A stored diff went through JSON, which replaces what is not UTF-8.
      if (next == old.size() || validUtf8(old[next]) != validUtf8(line.drop_front()))
        return std::nullopt;
      if (line.starts_with(' ')) lines.push_back(old[next]);
      ++next;
    }
  }
  lines.insert(lines.end(), old.begin() + next, old.end());
  if (lines == old) return std::nullopt;
  return llvm::join(lines, "\n");
}

std::string_view splitOf(std::string_view task) {
  const unsigned long tenth = std::stoul(sha256(task).substr(0, 8), nullptr, 16) % 10;
  return tenth < 8 ? "train" : tenth == 8 ? "validation" : "test";
}

std::vector<TrainingRow> trainingRows(const std::vector<StoredKernel> &kernels) {
  const unsigned cores = availableCores();
  std::vector<Fingerprint> prints(kernels.size());
  parallelFor(kernels.size(), cores, [&](size_t index) {
    prints[index] = fingerprintOf(kernels[index].source, kernels[index].isPython);
  });

  std::vector<TrainingRow> rows;
  std::map<uint64_t, const StoredKernel *> firstWithCode;
  std::map<decltype(peerKey({})), Models> models;
  for (size_t index = 0; index < kernels.size(); ++index) {
    const StoredKernel &kernel = kernels[index];
    const std::string task = taskKey(kernel);
    if (const auto rank = rankAsModel(kernel); rank && !task.empty())
      models[peerKey(kernel)][*rank].push_back(index);
    if (!kernel.label) continue;
    const auto [first, isNew] = firstWithCode.try_emplace(prints[index].whole, &kernel);
    rows.push_back({&kernel, splitOf(task), isNew ? nullptr : first->second});
  }

  parallelFor(rows.size(), cores, [&](size_t row) {
    const StoredKernel &kernel = *rows[row].kernel;
    const size_t index = &kernel - kernels.data();
    if (!wentWrong(*kernel.label)) return;
    if (std::optional<Target> fix = fixOf(kernel, prints[index]))
      rows[row].target = std::move(*fix);
    else if (const auto peers = models.find(peerKey(kernel)); peers != models.end())
      rows[row].target = nearestOf(index, peers->second, kernels, prints);
  });
  return rows;
}

llvm::Expected<std::string> trainingLines(const std::vector<TrainingRow> &rows) {
  std::map<Path, std::string> tasks{{"", ""}};
  std::string lines;
  for (const TrainingRow &row : rows) {
    const auto [task, isNew] = tasks.try_emplace(row.kernel->taskPath);
    if (isNew)
      if (auto error = readFile(task->first).moveInto(task->second)) return error;
    lines += dumpJson(rowJson(row, withoutByteOrderMark(task->second).str())) + "\n";
  }
  return lines;
}

}  // namespace cutriage::reporting
