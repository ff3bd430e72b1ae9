#include "triage/run/trial.h"

#include <array>
#include <cmath>
#include <nlohmann/json.hpp>

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"
#include "rules/finding_json.h"

namespace cutriage {
namespace {

using Stage = Measurement::Stage;
using Ending = Measurement::Ending;

/// The host code read the error of a launch itself, and threw it.
bool quotesLaunchError(llvm::StringRef message) {
  static constexpr std::array kErrors = {"invalid configuration argument", "invalid argument",
                                         "too many resources requested for launch",
                                         "invalid device symbol", "invalid device function"};
  return llvm::any_of(kErrors, [&](const char *error) { return message.contains(error); });
}

Outcome outcomeOfCall(const Measurement &seen) {
  const llvm::StringRef error = seen.error;
  if (seen.faulted) return Outcome::DeviceFault;
  if (seen.errorType == "TypeError" && error.contains("incompatible function arguments"))
    return Outcome::CallError;
  if (!seen.cudaError.empty() || quotesLaunchError(error)) return Outcome::LaunchError;
  return Outcome::HostError;
}

/// Leaves the value as it is where the key is absent or null.
template <typename T>
void take(const Json &object, const std::string &key, T &value) {
  if (const auto found = object.find(key); found != object.end() && !found->is_null())
    found->get_to(value);
}

ExperimentKind offeredChange(const std::string &id) {
  using namespace experiment;
  for (const ExperimentKind kind : {kZeroArgument, kUnitArgument, kZeroWeight})
    if (kind.id == id) return kind;
  throw std::invalid_argument("unknown experiment " + id);
}

/// Those that the reply holds as they are, under their name in snake case.
void readPlainFields(const Json &reply, Measurement &seen) {
#define TAKE(field) take(reply, llvm::convertToSnakeFromCamelCase(#field), seen.field);
  NLOHMANN_JSON_PASTE(TAKE, shape, expectedShape, dtype, device, refusesDtype, finiteReference,
                      strictMismatches, libraryDidAll, elements, mismatches, notFinite, resultTotal,
                      errorTotal, typical, randomReference, keepsStatistics, convolves, zerosPass,
                      scaledMismatches, mutated, unsupported, hung, partial, reduced, gridSides,
                      libraryCalls, errorType, error, traceback, cudaError, faulted, scribbled,
                      leaked, arguments, settings, setting, castsIntegers, roundSizes, inapplicable,
                      seconds, trialSeconds, undebugged, hasStrides, changedSizes)
#undef TAKE
}

void readComparison(const Json &reply, Measurement &seen) {
  if (reply.contains("library_steps")) take(reply, "library_steps", seen.librarySteps.emplace());
  if (const auto found = reply.find("max_diff"); found != reply.end())
    seen.maxDiff = found->is_null() ? HUGE_VAL : found->get<double>();
  if (const Json pattern = reply.value("pattern", Json()); !pattern.empty())
    seen.pattern = pattern.get<Pattern>();
  if (reply.contains("element")) take(reply, "element", seen.element.emplace());
}

void readEmulation(const Json &reply, Measurement &seen) {
  if (reply.contains("launches")) take(reply, "launches", seen.launches.emplace());
  if (const Json found = reply.value("mistake", Json()); !found.empty())
    seen.mistake = {found.at("cause"),
                    found.at("confirmed") ? Evidence::Witnessed : Evidence::Suspected,
                    found.at("line"), found.at("message"), readPointers(found)};
  for (const Json &entry : reply.value("witnesses", Json::array())) {
    RunWitness &witness = seen.witnesses.emplace_back(RunWitness{.tool = "cpu"});
    take(entry, "cause", witness.cause);
    take(entry, "line", witness.line);
    take(entry, "other_line", witness.otherLine);
    take(entry, "message", witness.message);
    take(entry, "fatal", witness.fatal);
  }
}

void readDifferences(const Json &reply, Measurement &seen) {
  for (const Json &entry : reply.value("differences", Json::array())) {
    ModelDifference &one = seen.differences.emplace_back();
    take(entry, "cause", one.cause);
    take(entry, "line", one.line);
    take(entry, "message", one.message);
    take(entry, "step", one.pointers.step);
    take(entry, "related", one.pointers.related);
    take(entry, "may_be_meant", one.mayBeMeant);
    take(entry, "follows", one.follows);
    if (!entry.at("fix").is_null()) one.fix = entry.at("fix").get<Fix>();
    if (!entry.at("vector").is_null()) one.vector = entry.at("vector").get<unsigned>();
  }
}

}  // namespace

Outcome outcomeOf(const Measurement &seen) {
  if (seen.stage <= Stage::Change || seen.stage == Stage::Fill || !seen.unsupported.empty() ||
      !seen.inapplicable.empty())
    return Outcome::NotRun;
  // An exception that follows a failed launch is no fault of a candidate's Python.
  if (seen.errorType == "WrapperError" && seen.cudaError.empty()) return Outcome::PythonError;
  if (seen.errorType == "CannotRun" && seen.cudaError.empty()) return Outcome::NotRun;
  if (seen.stage == Stage::Open || seen.stage == Stage::Load) return Outcome::LoadError;
  if (seen.stage == Stage::Compare && !seen.error.empty()) return Outcome::NotRun;
  if (seen.ending == Ending::TimedOut || !seen.hung.empty()) return Outcome::Timeout;
  if (seen.ranOutOfMemory()) return Outcome::OutOfMemory;
  if (seen.stage == Stage::Call) return outcomeOfCall(seen);
  if (!seen.shape.empty()) return Outcome::WrongShape;
  if (seen.mismatches != 0) return Outcome::WrongValues;
  if (!seen.device.empty() || seen.refusesDtype) return Outcome::WrongShape;
  return seen.partial.empty() && seen.reduced.empty() ? Outcome::Passes : Outcome::PassesInPart;
}

std::string requestFor(const Trial &trial, uint64_t spareBytes) {
  const Extension first = trial.extensions.empty() ? Extension() : trial.extensions.front();
  constexpr const char *kScales[] = {"", "tighter", "freely", "rounding"};
  Json harness = preparationOf(trial.harness);
  harness["setting"] = trial.setting;
  harness["evaluates"] = trial.harness.evaluates || trial.evalMode;
  Json request = {{"task", std::filesystem::absolute(trial.task).string()},
                  {"library", first.library.string()},
                  {"extensions", Json::array()},
                  {"harness", std::move(harness)},
                  {"tolerance", toleranceOf(trial.harness)},
                  {"seed", trial.harness.seed},
                  {"weight_seed", trial.weightSeed},
                  {"spare_host_bytes", spareBytes},
                  {"errand", trial.errand},
                  {"change", trial.change.kind.id},
                  {"argument", trial.change.argument},
                  {"case", trial.boundaryCase},
                  {"scale", kScales[static_cast<int>(trial.scale)]},
                  {"watch", trial.watch},
                  {"describe", trial.describe},
                  {"reference_weights", trial.referenceWeights},
                  {"schedule", trial.schedule},
                  {"small", trial.small},
                  {"tiny", trial.tiny},
                  {"grid_sides", trial.gridSides},
                  {"budget", trial.work},
                  {"threads", trial.threads}};
  for (const auto &[library, name, folder, registers] : trial.extensions)
    request["extensions"].push_back(Json::array({library.string(), name}));
  if (!trial.candidate.empty()) request["candidate"] = Json::parse(trial.candidate, nullptr, false);
  return dumpJson(request) + "\n";
}

void readMeasurement(const Json &reply, Measurement &seen) {
  try {
    for (const Json &entry : reply.value("possible_changes", Json::array()))
      seen.possibleChanges.push_back(
          {offeredChange(entry.at("change")), entry.at("argument"), entry.at("name")});
    if (reply.contains("extra")) seen.extra = dumpJson(reply["extra"]);
    readPlainFields(reply, seen);
    readComparison(reply, seen);
    readEmulation(reply, seen);
    readDifferences(reply, seen);
  } catch (const std::exception &error) {
    seen = {.stage = Stage::Compare, .error = std::string("a garbled reply: ") + error.what()};
  }
}

}  // namespace cutriage
