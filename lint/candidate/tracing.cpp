#include "lint/candidate/tracing.h"

#include <nlohmann/json.hpp>

#include "cuda/gpus.h"
#include "lint/candidate/two_files.h"
#include "llvm/ADT/STLExtras.h"
#include "task/recorder.h"

namespace cutriage {
namespace {

using Analysis = LintResult::Analysis;

constexpr size_t kMostKeptCalls = 2;

bool isAtFault(const LintResult &linted) {
  return !linted.findings.empty() && linted.findings.front().severity == Severity::Error;
}

/// The other end is python/cutriage/_candidates/trace.py.
class Tracer {
 public:
  Tracer(const CandidateFile &candidate, Reading &reading, ExtensionLinter &linter)
      : candidate_(candidate), reading_(reading), linter_(linter) {}

  llvm::Error run() {
    if (auto error = follow(candidate_.harness)) return error;
    // Where only the harness's casts make a call go wrong, the task's own dtypes count.
    if (end_.value("casts_integers", false) && hasError()) {
      const auto cast = std::tuple(std::exchange(calls_, {}), std::exchange(kept_, {}), end_);
      Harness harness = candidate_.harness;
      harness.castsIntegers = false;
      if (auto error = follow(harness)) return error;
      if (hasError()) std::tie(calls_, kept_, end_) = cast;
    }
    for (const auto &[number, call] : calls_) linter_.add(call.first, call.second);
    reading_.faultyCalls = std::move(kept_);
    reading_.keepsArguments = keepsArguments_;
    conclude();
    return llvm::Error::success();
  }

 private:
  llvm::Error follow(const Harness &harness) {
    const Json request = {{"source", candidate_.source},
                          {"path", std::filesystem::absolute(candidate_.kernel.path)},
                          {"gpu", devicePropertiesOf(candidate_.flags)}};
    llvm::Error error = converse(
        *candidate_.kernel.taskPath, preparationOf(harness), request,
        [this](const Json &message, const Path &folder) { return answer(message, folder); });
    if (!error && !problem_.empty()) return failure(problem_);
    return error;
  }

  Json answer(const Json &message, const Path &folder) {
    llvm::Expected<Json> reply = [&]() -> llvm::Expected<Json> {
      try {
        if (auto error = readAgain(dumpJson(message.at("builds")))) return error;
        if (message.contains("call")) return lintCall(message, folder);
        end_ = {{"cause", message.value("cause", "")},
                {"line", message.value("line", 0U)},
                {"problem", message.value("problem", "")},
                {"calls", message.value("calls", 0U)},
                {"casts_integers", message.value("casts_integers", false)}};
        return Json::object();
      } catch (const Json::exception &error) {
        return failure(std::string("its Python sent a garbled trace: ") + error.what());
      }
    }();
    if (reply) return *reply;
    problem_ = llvm::toString(reply.takeError());
    return Json::object();
  }

  /// Only a build that the text does not tell is read again. The others keep what is known of them.
  llvm::Error readAgain(const std::string &builds) {
    const auto isOpen = [](const ExtensionText &one) {
      return !one.call.knowsFlags || !one.call.isInline;
    };
    wantsBuilds_ |= reading_.needsRun || llvm::any_of(reading_.extensions, isOpen);
    if (!wantsBuilds_ || builds == std::exchange(builds_, builds)) return llvm::Error::success();
    auto again = readCandidate(candidate_, builds);
    if (!again) return again.takeError();
    for (ExtensionText &extension : again->extensions)
      for (const ExtensionText &known : reading_.extensions)
        if (known.call.knowsFlags && known.call.recipe == extension.call.recipe &&
            known.textOf(known.joined) == extension.textOf(extension.joined))
          extension = known;
    reading_ = std::move(*again);
    return llvm::Error::success();
  }

  llvm::Expected<Json> lintCall(const Json &message, const Path &folder) {
    const unsigned line = message.at("line");
    const std::string name = message.at("extension");
    const auto distance = [&](const ExtensionText &one) {
      return one.call.name == name ? std::abs(static_cast<int64_t>(one.call.line) - line)
                                   : INT64_MAX;
    };
    const auto called = std::ranges::min_element(reading_.extensions, {}, distance);
    if (called == reading_.extensions.end() || distance(*called) == INT64_MAX || !called->joins ||
        !called->compileErrors.empty())
      return Json::object();
    const unsigned number = message.at("call");
    auto linted = linter_.lint(*called, folder / kTracedCall);
    if (!linted) return linted.takeError();
    const Json effects = linted->effects.empty() ? Json::object() : Json::parse(linted->effects);
    keepsArguments_ |= effects.contains("keeps");
    calls_.insert_or_assign(number, std::pair(*called, *linted));
    kept_.erase(number);
    if (isAtFault(*linted) && kept_.size() < kMostKeptCalls)
      if (auto kept = llvm::expectedToOptional(
              keepCall(folder / kTracedCall, called - reading_.extensions.begin())))
        kept_[number] = std::move(*kept);
    return effects;
  }

  bool hasError() const {
    return !end_.value("cause", "").empty() ||
           llvm::any_of(calls_, [](const auto &call) { return isAtFault(call.second.second); });
  }

  void conclude() {
    const std::string id = end_.value("cause", ""), problem = end_.value("problem", "");
    const std::optional<Cause> cause = id.empty() ? std::nullopt : std::optional(causeNamed(id));
    const SourcePos pos{std::max(end_.value("line", 0U), 1U), 1};
    if (cause == Cause::OutputShape || cause == Cause::Dtype || cause == Cause::Unknown) {
      // Where a call is at fault, the result only shows it.
      end_["cause"] = "";
      if (!hasError())
        linter_.add({.rule = cause == Cause::Unknown ? "wrong-result" : "output-shape",
                     .cause = *cause,
                     .pos = pos,
                     .message = problem});
      return;
    }
    if (cause) linter_.add({.rule = kWrapperRule, .cause = *cause, .pos = pos, .message = problem});
    if (!problem.empty())
      linter_.addGap(Analysis::Partial, "the trace stops: " + problem);
    else if (end_.value("calls", 0U) == 0 && !reading_.extensions.empty())
      linter_.add({.rule = "never-launched",
                   .cause = Cause::NeverLaunched,
                   .severity = Severity::Warning,
                   .pos = {reading_.extensions.front().call.line, 1},
                   .message = "the model returns without calling any extension"});
  }

  const CandidateFile &candidate_;
  Reading &reading_;
  ExtensionLinter &linter_;
  bool wantsBuilds_ = false, keepsArguments_ = false;
  std::string builds_, problem_;
  std::map<unsigned, std::pair<ExtensionText, LintResult>> calls_;
  std::map<unsigned, KeptCall> kept_;
  Json end_ = Json::object();
};

}  // namespace

Json devicePropertiesOf(const BuildFlags &flags) {
  const Gpu gpu = gpuOf(flags.architecture);
  return {{"name", std::string("NVIDIA ") + gpu.product},
          {"major", gpu.architecture / 10},
          {"minor", gpu.architecture % 10},
          {"multi_processor_count", gpu.multiprocessors},
          {"max_threads_per_multi_processor", gpu.threadsPerMultiprocessor},
          {"shared_memory_per_block_optin", gpu.optInSharedBytes},
          {"shared_memory_per_multiprocessor", gpu.sharedPerMultiprocessor},
          {"L2_cache_size", gpu.l2Bytes},
          {"total_memory", gpu.memoryBytes},
          {"warp_size", 32}};
}

llvm::Error traceCandidate(const CandidateFile &candidate, Reading &reading,
                           ExtensionLinter &linter) {
  return Tracer(candidate, reading, linter).run();
}

}  // namespace cutriage
