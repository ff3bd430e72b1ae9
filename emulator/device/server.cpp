#include "emulator/device/server.h"

#include <sys/prctl.h>
#include <sys/shm.h>

#include <algorithm>
#include <csignal>
#include <iostream>
#include <nlohmann/json.hpp>

#include "debugger/questions.h"
#include "emulator/device/launch.h"
#include "emulator/device/program.h"
#include "emulator/device/replay.h"
#include "llvm/ADT/ArrayRef.h"
#include "rules/faults.h"
#include "support/json.h"

namespace cutriage::emulated {
namespace {

constexpr Budget kBudget{.whole = 120'000'000, .part = 25'000'000, .block = 400'000'000};
/// For all launches of a trial.
constexpr int64_t kTrialSteps = 600'000'000;
/// Keeps a loop of thousands of launches from outlasting the budget.
constexpr int64_t kStepsPerLaunch = 20'000, kBytesPerStep = 64;
constexpr size_t kWitnessesShown = 12;

struct Trial {
  LaunchOptions options;
  bool countsLines = false;
  int64_t stepsLeft = 0;
  Observations seen;
  Json launches = Json::array();  ///< Those that did not run whole.
};

Trial trialFrom(const Json &request) {
  const double factor = request.value("budget", 1.0);
  const auto scaled = [&](int64_t steps) { return static_cast<int64_t>(steps * factor); };
  const std::string schedule = request.value("schedule", "");
  return {
      .options = {.schedule = schedule == "reversed"   ? Schedule::Reversed
                              : schedule == "lockstep" ? Schedule::Lockstep
                                                       : Schedule::InOrder,
                  .budget = {scaled(kBudget.whole), scaled(kBudget.part), scaled(kBudget.block)},
                  .cores = std::max(request.value("threads", 1U), 1U)},
      .countsLines = request.value("lines", false),
      .stepsLeft = scaled(kTrialSteps)};
}

Json toJson(const Witness &witness, bool fatal) {
  const Cause cause = causeOf(witness.fault);
  return {{"cause", cause},
          {"of_order", familyOf(cause) == Family::Sync},
          {"gives_nan",
           witness.fault == cuda::Fault::Unwritten || witness.fault == cuda::Fault::PendingCopy},
          {"message", witness.message},
          {"line", witness.line},
          {"other_line", witness.otherLine},
          {"fatal", fatal}};
}

class Server {
 public:
  explicit Server(Board &board) : board_(board) {}

  void answerCall() {
    if (llvm::Error error = perform())
      end({State::Unsupported, 0, {.message = toString(std::move(error))}});
  }

  Json answer(const Json &request) {
    if (request.contains("journal"))
      return journal_ = request["journal"] ? std::make_unique<Journal>() : nullptr, Json::object();
    if (request.contains("contents")) return debugger::listContents(*journal_, request["contents"]);
    if (!request.contains("oracle")) return begin(request);
    Replay replay(*journal_);
    return debugger::explain(replay, request["oracle"]);
  }

 private:
  Json begin(const Json &request) {
    const Trial last = std::exchange(trial_, trialFrom(request));
    Json report = {
        {"witnesses", Json::array()}, {"raced", last.seen.raced}, {"partial", last.launches}};
    for (const Witness &witness : llvm::ArrayRef(last.seen.witnesses).take_front(kWitnessesShown))
      report["witnesses"].push_back(toJson(witness, false));
    if (const auto &ending = last.seen.ending) {
      if (ending->state == State::Unsupported)
        report["unsupported"] = ending->witness.message;
      else
        report["witnesses"].push_back(toJson(ending->witness, true));
      if (ending->state == State::Hung) report["hung"] = ending->witness.message;
    }
    if (last.countsLines && program_)
      report["lines"] = {{"run", last.seen.lines}, {"all", program_->lines()}};
    return report;
  }

  char *memoryAt(uint64_t address) const {
    return reinterpret_cast<char *>(&board_) + board_.buffers[slotOf(address)].offset;
  }

  void end(const Ending &ending) {
    board_.state = ending.state;
    board_.error = ending.error;
    trial_.seen.ending = ending;
  }

  llvm::Error perform() {
    if (!program_ || path_ != board_.code) {
      program_.reset();
      path_ = board_.code;
      if (llvm::Error error = Program::load(path_).moveInto(program_)) return error;
    }
    switch (board_.call) {
      case Call::MeasureVariables:
        board_.bytes = program_->variableBytes();
        return llvm::Error::success();
      case Call::InitializeVariables:
        program_->initializeVariables(memoryAt(board_.variables), board_.variables);
        return llvm::Error::success();
      case Call::FindVariable:
        return findVariable();
      case Call::DescribeKernel:
        return describeKernel();
      default:
        return runKernel();
    }
  }

  llvm::Error findVariable() {
    const auto found = program_->variables().find(board_.name);
    if (found == program_->variables().end())
      return failure(std::string("Clang made no device variable ") + board_.name);
    board_.offset = found->second.offset;
    board_.bytes = found->second.bytes;
    return llvm::Error::success();
  }

  llvm::Error describeKernel() {
    auto signature = program_->describe(board_.name);
    if (!signature) return signature.takeError();
    const std::vector<Parameter> &parameters = signature->parameters;
    if (parameters.size() > kMostParameters ||
        (!parameters.empty() &&
         parameters.back().offset + parameters.back().bytes > limits::parameterBytes))
      return failure("a kernel has too many parameters");
    board_.parameterCount = parameters.size();
    std::ranges::copy(parameters, board_.parameters);
    board_.mostThreads = signature->mostThreads;
    board_.bytes = signature->staticSharedBytes;
    return llvm::Error::success();
  }

  llvm::Error runKernel() {
    auto kernel = program_->compile(
        board_.name, {trial_.options.schedule == Schedule::Lockstep, trial_.countsLines});
    if (!kernel) return kernel.takeError();
    if (journal_) {
      const std::vector<Parameter> parameters =
          cantFail(program_->describe(board_.name)).parameters;
      journal_->begin(board_,
                      parameters.empty() ? 0 : parameters.back().offset + parameters.back().bytes,
                      trial_.options);
    }
    LaunchResult result = launch(*kernel, board_, trial_.options);
    if (journal_) journal_->end(board_);
    trial_.seen.merge(std::move(result.seen));
    trial_.stepsLeft -= result.steps + kStepsPerLaunch;
    if (std::optional<Ending> ending = trial_.seen.ending) {
      if (ending->state == State::Unsupported)
        ending->witness.message = "the CPU runner does not support " + ending->witness.message +
                                  " (line " + std::to_string(ending->witness.line) + ")";
      end(*ending);
      return llvm::Error::success();
    }
    if (result.finishedBlocks < result.blocks) {
      trial_.launches.push_back({{"kernel", kernel->name},
                                 {"blocks", result.blocks},
                                 {"finished", result.finishedBlocks}});
      for (const Buffer &buffer : board_.buffers)
        if (buffer.live && buffer.partial) trial_.stepsLeft -= buffer.bytes / kBytesPerStep;
    }
    if (trial_.stepsLeft < 0) board_.state = State::Abandoned;
    return llvm::Error::success();
  }

  Board &board_;
  std::string path_;
  std::unique_ptr<Program> program_;
  Trial trial_;
  std::unique_ptr<Journal> journal_;  ///< Null unless the debugger is at work.
};

}  // namespace

int serveDevice(const char *segment) {
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  int id = -1;
  void *memory = llvm::StringRef(segment).getAsInteger(10, id) ? nullptr : ::shmat(id, nullptr, 0);
  if (!memory || reinterpret_cast<intptr_t>(memory) == -1) return 2;

  Server server(*static_cast<Board *>(memory));
  for (std::string line; std::getline(std::cin, line); std::cout << '\n' << std::flush) {
    if (line.empty())
      server.answerCall();
    else
      std::cout << dumpJson(server.answer(Json::parse(line)));
  }
  return 0;
}

}  // namespace cutriage::emulated
