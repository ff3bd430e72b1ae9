#include "lint/sifter.h"

#include <nlohmann/json.hpp>

#include "analyzer/analyze.h"
#include "analyzer/frontend/compiler.h"
#include "analyzer/frontend/warm_client.h"
#include "analyzer/frontend/warm_server.h"
#include "lint/project/own_flags.h"
#include "rules/finding_json.h"
#include "rules/rule.h"
#include "task/recorder.h"

namespace cutriage {

struct SiftJob {
  std::string path, source, call;
  bool varies = false;
  std::vector<Lead> leads;
};

CUTRIAGE_JSON_FIELDS(Lead, line, distance)
CUTRIAGE_JSON_FIELDS(Variation, role, fix, doubt, distance)
CUTRIAGE_JSON_FIELDS(SiftJob, path, source, call, varies, leads)
CUTRIAGE_JSON_FIELDS(Sifting, compiles, errors, compared, wrong, variations)

namespace {

constexpr const char *kSiftPrefix = "sift\n";
constexpr unsigned kSiftSeconds = 20;

Sifting siftingOf(const Facts &facts, const Program *program) {
  Sifting sifting{.compiles = facts.compile.compiles};
  for (Finding &finding : runRules(facts))
    if (finding.severity == Severity::Error &&
        (!facts.scenarios.empty() || familyOf(finding.cause) == Family::Build || !sifting.compiles))
      sifting.errors.push_back(std::move(finding));
  if (!facts.scenarios.empty()) {
    sifting.compared = facts.scenarios.front().device.comparedElements;
    sifting.wrong = facts.scenarios.front().device.wrongElements;
  }
  if (!sifting.compiles && program != nullptr)
    sifting.variations = findMends(*program, facts.source, facts.compile.errors.front());
  return sifting;
}

llvm::Error siftIn(Compiler &compiler, const SiftJob &job, const Reply &reply) {
  if (job.call.empty()) {
    Facts facts{.source = job.source};
    if (auto error = compiler.compile(job.path, job.source).moveInto(facts.compile)) return error;
    Sifting sifting = siftingOf(facts, compiler.program());
    if (job.varies && sifting.compiles)
      sifting.variations = findVariations(*compiler.program(), job.source, job.leads);
    reply(packJson(sifting));
    return llvm::Error::success();
  }
  auto task = taskFromJson(job.call);
  if (!task) return task.takeError();
  return analyze(compiler, job.path, job.source, {&*task},
                 [&](Stage stage, const Facts &facts, const std::vector<std::string> &gaps) {
                   if (stage == Stage::Done || (stage == Stage::Compiled && !gaps.empty()))
                     reply(packJson(siftingOf(facts, compiler.program())));
                 });
}

void handleSiftJob(Compiler &compiler, const std::string &request, const Reply &reply) {
  limitJobTime(kSiftSeconds);
  llvm::consumeError(siftIn(compiler, Json::from_msgpack(request), reply));
}

class WarmSifter : public Sifter {
 public:
  WarmSifter(Dialect dialect, BuildFlags flags, Json preparation)
      : dialect_(std::move(dialect)),
        flags_(std::move(flags)),
        preparation_(std::move(preparation)) {}

  std::vector<std::string> callsOf(const Path &file) const override {
    const auto task = llvm::expectedToOptional(recordTask(file, preparation_));
    if (!task) return {};
    std::vector<std::string> calls;
    for (const TaskCall &variant : (*task)->variants)
      if (variant.change == TaskCall::Change::Size) calls.push_back(taskToJson({.call = variant}));
    calls.push_back(taskToJson({.call = (*task)->call}));
    return calls;
  }

  std::optional<Sifting> sift(const Case &text, const std::string &call) const override {
    return run(text, {.call = call});
  }

  std::vector<Variation> vary(const Case &text, const std::vector<Lead> &leads) const override {
    return run(text, {.varies = true, .leads = leads}).value_or(Sifting()).variations;
  }

 private:
  std::optional<Sifting> run(const Case &text, SiftJob job) const {
    job.path = std::filesystem::absolute(text.path);
    job.source = *text.source;
    BuildFlags flags = flags_;
    if (llvm::errorToBool(addOwnFlags(flags, text))) return std::nullopt;
    const auto choice = llvm::expectedToOptional(dialect_.choose(job.path, job.source, flags));
    if (!choice) return std::nullopt;
    const auto outcome = llvm::expectedToOptional(runWarmJob(*choice, kSiftPrefix + packJson(job)));
    if (!outcome || !outcome->reply) return std::nullopt;
    return Json::from_msgpack(*outcome->reply).get<Sifting>();
  }

  const Dialect dialect_;
  const BuildFlags flags_;
  const Json preparation_;
};

}  // namespace

llvm::Expected<std::unique_ptr<Sifter>> Sifter::create(const BuildFlags &flags,
                                                       const HarnessOptions &options) {
  auto dialect = Dialect::find();
  if (!dialect) return dialect.takeError();
  auto harness = harnessOf({}, "", options);
  if (!harness) return harness.takeError();
  return std::make_unique<WarmSifter>(std::move(*dialect), flags, preparationOf(*harness));
}

void addSiftJobHandler() { addJobHandler(kSiftPrefix, handleSiftJob); }

}  // namespace cutriage
