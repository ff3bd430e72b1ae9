#include "triage/build/batch_build.h"

#include <algorithm>
#include <chrono>

#include "llvm/ADT/STLExtras.h"
#include "triage/build/diagnostics.h"
#include "triage/build/link.h"
#include "triage/build/members.h"
#include "triage/build/ptx.h"
#include "triage/build/symbols.h"

namespace cutriage {
namespace {

using Members = std::set<size_t>;

constexpr uint64_t kConstantMemory = 64 * 1024;
constexpr size_t kPartsOfSlowBatch = 8;

/// Members that share one device image, and so one budget of constant memory.
struct Image {
  Members members;
  uint64_t constantBytes = 0;
  Path file;  ///< Empty for the image that the object holds.
};

std::vector<Image> packImages(const Members &members, std::map<size_t, uint64_t> constantBytes) {
  std::vector<Image> images;
  for (const size_t member : members) {
    const uint64_t bytes = constantBytes[member];
    auto image = std::ranges::find_if(images, [&](const Image &image) {
      return bytes == 0 || image.constantBytes + bytes <= kConstantMemory;
    });
    if (image == images.end()) image = images.emplace(image);
    image->members.insert(member);
    image->constantBytes += bytes;
  }
  return images;
}

class BatchBuilder {
 public:
  BatchBuilder(const Batch &batch, const BuildTools &compiler, const BuildCache &cache)
      : batch_(batch),
        compiler_(compiler),
        cache_(cache),
        plain_(batch.front()->alone),
        diagnostics_(batch.size()) {
    for (size_t member = 0; member < batch.size(); ++member) open_.insert(member);
  }

  BatchResult run() && {
    if (auto error = build()) giveUp(llvm::toString(std::move(error)));
    return std::move(result_);
  }

 private:
  llvm::Error build() {
    auto scratch = ScratchFolder::create();
    if (!scratch) return scratch.takeError();
    if (auto error = plan(scratch->path())) return error;
    if (plain_)
      if (auto error = compileCompanions()) return error;
    for (const Phase &phase : plan_.phases) {
      if (open_.empty()) break;
      if (phase.kind == Phase::Kind::Package) continue;
      if (auto error = phase.kind == Phase::Kind::Assemble ? assemble() : compile(phase))
        return error;
    }
    if (open_.empty()) return llvm::Error::success();
    if (!companionObjects_.empty())
      if (auto error = joinCompanions()) return blameIfDefinedTwice(std::move(error));
    return link();
  }

  llvm::Error plan(const Path &folder) {
    // Optimizing the host side of a batch would take longer than all the rest.
    const std::vector<std::string> flags = {"-c", plain_ ? "-O3" : "-O0",
                                            "-Xcudafe=--error_limit=100000",
                                            "-Xcompiler=-ffunction-sections,-fdata-sections"};
    if (auto error = writeFileAtomically(folder / "unit.cu", batchSource(batch_))) return error;
    const Path headers = plain_ ? batch_.front()->localHeaders : Path();
    if (auto error = planBuild(compiler_, recipe(), folder, flags, headers).moveInto(plan_))
      return error;
    if (plain_) llvm::append_range(plan_.readable, batch_.front()->readable);
    return llvm::Error::success();
  }

  const Recipe &recipe() const { return batch_.front()->recipe; }

  /// They go before the unit's own file, as g++ shows an error sooner than nvcc.
  llvm::Error compileCompanions() {
    for (const Companion &companion : recipe().companions) {
      const std::string stem = "companion" + std::to_string(companionObjects_.size());
      const std::string file = stem + (companion.isCuda ? ".cu" : ".cpp");
      if (auto error =
              writeFileAtomically(plan_.folder / file, companionSource(*batch_.front(), companion)))
        return error;
      std::vector<std::string> command = {companion.isCuda ? compiler_.cuda.nvcc : compiler_.host,
                                          "-c", file, "-o",
                                          companionObjects_.emplace_back(stem + ".o")};
      llvm::append_range(command, (companion.isCuda ? nvccFlags : hostFlags)(compiler_, recipe()));
      for (const std::string &flag : plan_.includeFlags)
        command.push_back((companion.isCuda ? "-Xcompiler=" : "") + flag);
      const char *stage = companion.isCuda ? "frontend" : "host";
      auto finished = runCompiler(plan_, std::move(command), stage);
      if (!finished) return finished.takeError();
      if (finished->succeeded()) continue;
      for (auto &owned : parseDiagnostics(finished->errors, stage))
        record(0, std::move(owned.diagnostic));
      if (firstError(diagnostics_[0]) == nullptr) return failure(file, finished->errors);
      conclude(0, {.status = Build::Status::CompileError});
      break;
    }
    return llvm::Error::success();
  }

  llvm::Error joinCompanions() const {
    std::vector<std::string> command = {compiler_.host, "-r", "-nostdlib", "unit.o", "-o", "all.o"};
    llvm::append_range(command, companionObjects_);
    if (auto error = runTool(compiler_, command, plan_.folder).takeError()) return error;
    std::error_code code;
    std::filesystem::rename(plan_.folder / "all.o", plan_.folder / "unit.o", code);
    return llvm::errorCodeToError(code);
  }

  llvm::Error blameIfDefinedTwice(llvm::Error error) {
    const std::string message = llvm::toString(std::move(error));
    const llvm::StringRef symbol =
        llvm::StringRef(message).split("multiple definition of `").second;
    if (symbol.empty()) return failure(message);
    const std::string name =
        symbol.starts_with("PyInit_") ? "the module" : '"' + symbol.split('\'').first.str() + '"';
    record(0, {.stage = "link",
               .severity = "error",
               .message = name + " has already been defined in another file"});
    conclude(0, {.status = Build::Status::CompileError});
    return llvm::Error::success();
  }

  /// One kernel can keep the optimizer busy for many minutes. The phases before it only read the
  /// text, and tell how fast the machine is at the moment.
  llvm::Expected<Finished> runTimeBoxed(const Phase &phase) {
    const bool boxed = phase.kind == Phase::Kind::FrontEnd && frontEndSeconds_ > 0 &&
                       open_.size() > kPartsOfSlowBatch;
    const double limit = boxed ? 60 + 5 * frontEndSeconds_ : kPhaseSeconds;
    const auto start = std::chrono::steady_clock::now();
    auto finished = runPhase(plan_, phase, std::min(limit, kPhaseSeconds));
    const std::chrono::duration<double> spent = std::chrono::steady_clock::now() - start;
    if (phase.kind == Phase::Kind::FrontEnd) frontEndSeconds_ = spent.count();
    if (spent.count() >= limit) parts_ = kPartsOfSlowBatch;
    return finished;
  }

  llvm::Error compile(const Phase &phase) {
    auto finished = runTimeBoxed(phase);
    if (!finished) return finished.takeError();
    auto found = parseDiagnostics(finished->errors, stageOf(phase));
    std::optional<size_t> derailed;
    for (auto &[diagnostic, member] : found) {
      if (plain_ && isError(diagnostic)) {
        if (phase.kind == Phase::Kind::Preprocess && Path(diagnostic.file).is_absolute())
          return failure(diagnostic.file, diagnostic.message);
        member = 0;
      }
      if (isError(diagnostic) && !derailed) derailed = memberOfSeam(diagnostic.file);
      if (member && !derailed && !liesPastCut(*member, diagnostic))
        record(*member, std::move(diagnostic));
    }
    const size_t before = open_.size();
    // What is wrong with these lies in the text that the batch was not given.
    if (!plain_ && phase.kind == Phase::Kind::FrontEnd)
      for (const size_t member : Members(open_))
        if (batch_[member]->outline.cutAtLine != 0 && (!derailed || member < *derailed) &&
            firstError(diagnostics_[member]) == nullptr)
          buildAlone(member);
    if (finished->succeeded()) return llvm::Error::success();

    for (const size_t member : Members(open_))
      if (const Diagnostic *error = firstError(diagnostics_[member]))
        concludeIf(batch_[member]->forecast == Forecast::FailsEarly && !isArtefact(*error), member,
                   {.status = Build::Status::CompileError});
    if (derailed && open_.contains(*derailed)) buildAlone(*derailed);
    if (open_.size() == before)
      return failure(std::string("nvcc's ") + stageOf(phase) + " phase failed: " +
                     llvm::StringRef(finished->errors).trim().take_back(300).str());
    Batch rest;
    for (const size_t member : std::exchange(open_, {})) rest.push_back(batch_[member]);
    if (!rest.empty()) result_.parts.push_back(std::move(rest));
    return llvm::Error::success();
  }

  bool liesPastCut(size_t member, const Diagnostic &diagnostic) const {
    const unsigned cut = plain_ || member >= batch_.size() ? 0 : batch_[member]->outline.cutAtLine;
    return cut != 0 && diagnostic.file.empty() && diagnostic.pos.line >= cut;
  }

  /// The plain build words a clash with a global name otherwise, or accepts it.
  static bool isArtefact(const Diagnostic &error) {
    return llvm::StringRef(error.message).contains("using-declaration");
  }

  /// Runs ptxas and packs its output, as unit.fatbin and as the C file that the host side includes.
  llvm::Expected<Finished> assembleOnly(const std::string &ptx, const Members &members) {
    if (auto error = writeFileAtomically(plan_.folder / "unit.ptx",
                                         plain_ ? ptx : ptxForMembers(ptx, members)))
      return error;
    Finished last;
    for (const Phase &phase : plan_.phases)
      if (last.succeeded() &&
          (phase.kind == Phase::Kind::Assemble || phase.kind == Phase::Kind::Package))
        if (auto error = runPhase(plan_, phase).moveInto(last)) return error;
    return last;
  }

  /// Finds the members that ptxas refuses, by halving.
  llvm::Error dropRefused(const std::string &ptx, const Members &members) {
    auto finished = assembleOnly(ptx, members);
    if (!finished || finished->succeeded()) return finished.takeError();
    if (members.size() > 1) {
      const auto middle = std::next(members.begin(), members.size() / 2);
      if (auto error = dropRefused(ptx, {members.begin(), middle})) return error;
      return dropRefused(ptx, {middle, members.end()});
    }
    const size_t member = *members.begin();
    for (auto &owned : parseDiagnostics(finished->errors, "ptxas"))
      record(member, std::move(owned.diagnostic));
    if (firstError(diagnostics_[member]) == nullptr) return failure("ptxas", finished->errors);
    conclude(member, {.status = Build::Status::CompileError});
    return llvm::Error::success();
  }

  /// False where ptxas refuses an image.
  llvm::Expected<bool> assembleImages(const std::string &ptx) {
    images_ = packImages(open_, constantBytesByMember(ptx));
    for (Image &image : images_) {
      auto finished = assembleOnly(ptx, image.members);
      if (!finished) return finished.takeError();
      if (!finished->succeeded()) return false;
      if (&image == &images_.back()) break;
      image.file = "image" + std::to_string(*image.members.begin());
      std::error_code code;
      std::filesystem::rename(plan_.folder / "unit.fatbin", plan_.folder / image.file, code);
      if (code) return failure(plan_.folder / "unit.fatbin", "cannot rename", code);
    }
    return true;
  }

  llvm::Error assemble() {
    auto ptx = readFile(plan_.folder / "unit.ptx");
    if (!ptx) return ptx.takeError();
    if (!plain_) {
      auto common = assembleOnly(*ptx, {});
      if (!common) return common.takeError();
      if (!common->succeeded()) return failure("ptxas refuses code that no member owns");
    }
    // Trying the likely failures first saves assembling the others more than once.
    for (const size_t member : Members(open_)) {
      if (plain_ || batch_[member]->forecast < Forecast::FailsAtPtxas) continue;
      if (auto error = dropRefused(*ptx, {member})) return error;
      if (open_.contains(member)) buildAlone(member);
    }
    auto accepted = assembleImages(*ptx);
    if (!accepted) return accepted.takeError();
    if (!*accepted) {
      for (const Image &image : images_)
        if (auto error = dropRefused(*ptx, image.members)) return error;
      accepted = assembleImages(*ptx);
      if (!accepted) return accepted.takeError();
      if (!*accepted) return failure("ptxas refuses the members together, but none alone");
    }
    return llvm::Error::success();
  }

  llvm::Error link() {
    auto symbols = readMemberSymbols(plan_.folder / "unit.o", plain_);
    if (!symbols) return symbols.takeError();
    const bool linkable = !compiler_.torch.cudaVersion.empty();
    std::set<std::string> unresolved;
    if (linkable) {
      auto library = linkLibrary(compiler_, recipe(), plan_.folder, {"unit.o"});
      if (!library) return refuseIfLibraryLacks(library.takeError());
      if (auto error = unresolvedSymbols(compiler_, *library).moveInto(unresolved)) return error;
    }
    for (const size_t member : Members(open_)) checkSymbols(member, (*symbols)[member], unresolved);

    // The object's own image is the last, and is linked already unless symbols must be let go.
    for (Image &image : llvm::reverse(images_)) {
      std::erase_if(image.members, [&](size_t member) { return !open_.contains(member); });
      Path library;
      if (linkable && !image.members.empty()) {
        if (!image.file.empty() || !unresolved.empty())
          if (auto error =
                  linkEdited(compiler_, recipe(), plan_.folder, image.file, unresolved).takeError())
            return error;
        if (auto error = cache_.keepLibrary(plan_.folder / "unit.so").moveInto(library))
          return error;
      }
      for (const size_t member : image.members)
        conclude(member, {.library = library,
                          .moduleName = (*symbols)[member].modules.contains(moduleOf(member))
                                            ? moduleOf(member)
                                            : ""});
    }
    return llvm::Error::success();
  }

  llvm::Error refuseIfLibraryLacks(llvm::Error error) {
    const std::string message = llvm::toString(std::move(error));
    const llvm::StringRef library = llvm::StringRef(message).split("cannot find -l").second;
    if (library.empty()) return failure(message);
    const std::string problem = "it links -l" +
                                library.substr(0, library.find_first_of(":\n")).str() +
                                ", which is not installed here";
    for (const size_t member : Members(open_))
      conclude(member, {.status = Build::Status::Unsupported, .problem = problem});
    return llvm::Error::success();
  }

  void checkSymbols(size_t member, const MemberSymbols &symbols,
                    const std::set<std::string> &unresolved) {
    for (const std::string &symbol : unresolved)
      if (symbols.needs.contains(symbol)) record(member, undefinedSymbol(symbol));
    if (firstError(diagnostics_[member]) != nullptr) {
      // The optimizer of a plain build may drop the use.
      concludeIf(batch_[member]->forecast == Forecast::Unresolved, member,
                 {.status = Build::Status::Unresolved});
    } else if (recipe().needsModule && !symbols.modules.contains(moduleOf(member))) {
      record(member, missingModule());
      conclude(member, {.status = Build::Status::NoModule});
    }
  }

  std::string moduleOf(size_t member) const { return memberModule(member, batch_[member]->source); }

  void record(size_t member, Diagnostic diagnostic) {
    if (member < diagnostics_.size()) addDiagnostic(std::move(diagnostic), diagnostics_[member]);
  }

  void conclude(size_t member, Build build) {
    build.diagnostics = std::move(diagnostics_[member]);
    build.method = plain_ ? Build::Method::Plain : Build::Method::Batch;
    result_.finished.emplace_back(batch_[member], std::move(build));
    open_.erase(member);
  }

  /// A failure in a batch stands only if lint, which read the plain file, expected it.
  void concludeIf(bool expected, size_t member, Build build) {
    if (plain_ || expected)
      conclude(member, std::move(build));
    else
      buildAlone(member);
  }

  void buildAlone(size_t member) {
    batch_[member]->alone = true;
    batch_[member]->maySplit = false;
    result_.again.push_back(batch_[member]);
    open_.erase(member);
  }

  void giveUp(const std::string &problem) {
    if (plain_) return conclude(0, {.status = Build::Status::Unfinished, .problem = problem});
    if (open_.size() == 1) return buildAlone(*open_.begin());
    result_.parts.resize(parts_);
    for (const auto [place, member] : llvm::enumerate(open_))
      result_.parts[parts_ * place / open_.size()].push_back(batch_[member]);
    std::erase(result_.parts, Batch());
  }

  const Batch &batch_;
  const BuildTools &compiler_;
  const BuildCache &cache_;
  const bool plain_;
  BuildPlan plan_;
  std::vector<std::string> companionObjects_;
  double frontEndSeconds_ = 0;
  size_t parts_ = 2;  ///< Into which it is split if it fails with no member to blame.
  Members open_;      ///< Those with no verdict yet.
  std::vector<std::vector<Diagnostic>> diagnostics_;
  std::vector<Image> images_;
  BatchResult result_;
};

}  // namespace

BatchResult buildBatch(const Batch &batch, const BuildTools &compiler, const BuildCache &cache) {
  return BatchBuilder(batch, compiler, cache).run();
}

}  // namespace cutriage
