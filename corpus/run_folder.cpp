#include "corpus/run_folder.h"

#include <map>
#include <mutex>

#include "corpus/fields.h"
#include "corpus/table.h"
#include "support/limits.h"
#include "support/text.h"

namespace cutriage {
namespace {

namespace fs = std::filesystem;

/// generated_kernels/level_1/problem_1.py lies this many folders below its verdicts.
constexpr int kFoldersUp = 2;

struct Verdict {
  std::optional<unsigned> level;
  RecordedClass recorded = RecordedClass::None;
  std::optional<double> speedup;
};

/// By problem and sample.
using Verdicts = std::multimap<std::pair<unsigned, unsigned>, Verdict>;

/// What the keys and fields around a verdict say of its place.
struct Place {
  std::vector<unsigned> keys;
  std::optional<unsigned> level, problem, sample;
};

void addVerdict(const Fields &fields, bool compiled, Place place, Verdicts &verdicts) {
  // The keys are the problem; the problem and the sample; or the level and those two.
  llvm::ArrayRef<unsigned> keys = place.keys;
  if (keys.size() >= 3) place.level = keys.consume_front();
  if (!place.problem && !keys.empty()) place.problem = keys.front();
  if (!place.sample && keys.size() >= 2) place.sample = keys.back();
  if (!place.problem) return;

  Verdict verdict{place.level, !compiled ? RecordedClass::CompilationError
                               : fields.truth("correctness").value_or(false)
                                   ? RecordedClass::Correct
                                   : RecordedClass::FunctionalError};
  const double time = fields.number("runtime").value_or(0);
  if (const double before = fields.number("ref_runtime").value_or(0); time > 0 && before > 0)
    verdict.speedup = before / time;
  verdicts.emplace(std::pair(*place.problem, place.sample.value_or(0)), verdict);
}

/// Each fork nests its verdicts in another way, so any object with `compiled` is one.
void collect(llvm::StringRef value, Place place, Verdicts &verdicts, int depth = 0) {
  if (depth > 8) return;
  for (const llvm::StringRef item : skimJsonArray(value)) collect(item, place, verdicts, depth + 1);
  if (!value.starts_with('{')) return;
  const auto fields = llvm::expectedToOptional(Fields::of(value));
  if (!fields) return;
  if (const auto level = fields->count("level")) place.level = level;
  if (const auto problem = fields->count("problem_id")) place.problem = problem;
  if (const auto sample = fields->count("sample_id")) place.sample = sample;
  if (const auto compiled = fields->truth("compiled"))
    return addVerdict(*fields, *compiled, std::move(place), verdicts);
  for (const JsonMember &member : fields->members()) {
    Place inner = place;
    unsigned key = 0;
    if (!member.key.trim('"').getAsInteger(10, key)) inner.keys.push_back(key);
    collect(member.value, std::move(inner), verdicts, depth + 1);
  }
}

Verdicts readVerdicts(const Path &file) {
  Verdicts verdicts;
  if (isTable(file))
    llvm::consumeError(forEachLine(file, [&](llvm::StringRef line, uint64_t, size_t) {
      collect(line, {}, verdicts);
      return true;
    }));
  else if (const auto text = llvm::expectedToOptional(readFile(file, kMostListBytes)))
    collect(withoutByteOrderMark(*text).trim(), {}, verdicts);
  return verdicts;
}

const Verdicts *verdictsAbove(const Path &candidate) {
  static std::mutex mutex;
  static std::map<std::string, Verdicts> known;
  Path folder = fs::absolute(candidate).lexically_normal().parent_path();
  for (int up = 0; up <= kFoldersUp; ++up, folder = folder.parent_path())
    for (const char *name : {"eval_results.json", "detailed_results.json", "results.jsonl"}) {
      const std::string stamp = fileStamp(folder / name);
      if (stamp.empty()) continue;
      const std::scoped_lock lock(mutex);
      const auto [entry, isNew] = known.try_emplace((folder / name).string() + stamp);
      if (isNew) entry->second = readVerdicts(folder / name);
      return &entry->second;
    }
  return nullptr;
}

}  // namespace

CandidateName candidateName(const Path &file) {
  const std::string name = file.filename();
  const std::optional<unsigned> sample = numberAfter("sample", name);
  return {numberAfter("problem", name),
          sample ? *sample : numberAfter("solution", name).value_or(0)};
}

bool looksLikeCandidate(const Path &file) {
  const std::string text = llvm::expectedToOptional(readFile(file, kMostSourceBytes)).value_or("");
  const llvm::StringRef code = withoutByteOrderMark(text);
  if (code.contains("\nclass ModelNew") || code.starts_with("class ModelNew")) return true;
  if (!candidateName(file).problem) return false;
  // A task, or any other script, may be named after a problem too.
  return file.stem().native().ends_with("_kernel") || code.contains("load_inline") ||
         (verdictsAbove(file) != nullptr && !code.contains("def get_inputs"));
}

std::optional<Path> tasksOfRun(const Path &candidate) {
  std::error_code ignored;
  for (Path folder = fs::absolute(candidate).lexically_normal(); folder.has_relative_path();
       folder = folder.parent_path())
    if (Path tasks = folder.parent_path() / "KernelBench";
        folder.filename() == "runs" && fs::is_directory(tasks, ignored))
      return tasks;
  return std::nullopt;
}

void readVerdict(const Case &candidate, Record &record) {
  const CandidateName name = candidateName(candidate.path);
  const Verdicts *verdicts = name.problem ? verdictsAbove(candidate.path) : nullptr;
  if (verdicts == nullptr) return;
  for (const auto &[key, verdict] :
       llvm::make_range(verdicts->equal_range({*name.problem, name.sample}))) {
    if (verdict.level && candidate.level && verdict.level != candidate.level) continue;
    record.recorded = verdict.recorded;
    record.speedup = verdict.speedup;
  }
}

}  // namespace cutriage
