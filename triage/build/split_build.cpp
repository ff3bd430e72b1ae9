#include "triage/build/split_build.h"

#include "analyzer/split/host_side.h"
#include "analyzer/split/split_job.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/Regex.h"
#include "support/text.h"
#include "triage/build/device_headers.h"
#include "triage/build/diagnostics.h"
#include "triage/build/link.h"
#include "triage/build/members.h"

namespace cutriage {
namespace {

using llvm::StringRef;

class SplitBuilder {
 public:
  SplitBuilder(const Unit &unit, const BuildTools &compiler, Split split, Path folder)
      : unit_(unit), compiler_(compiler), split_(std::move(split)), folder_(std::move(folder)) {}

  llvm::Expected<Build> run() && {
    if (auto error = build()) return error;
    return std::move(build_);
  }

 private:
  llvm::Error build() {
    if (!split_.errors.empty() && split_.errors.front().isCertain) {
      refuseWith({});
      return llvm::Error::success();
    }
    if (auto error = compileDeviceCode()) return error;
    if (build_.status != Build::Status::Built) return llvm::Error::success();
    if (unit_.forecast >= Forecast::FailsAtPtxas || !split_.errors.empty())
      return failure("nvcc takes its device code, and Clang does not take the file");
    return link();
  }

  llvm::Error compileDeviceCode() {
    const std::string text = withDeviceHeader(split_.deviceText, compiler_.torch.includes);
    if (auto error = writeFileAtomically(folder_ / kDeviceHeader, deviceHeaderFor(text)))
      return error;
    if (auto error = writeFileAtomically(folder_ / "unit.cu", plainSource(unit_, text, false)))
      return error;
    auto plan = planBuild(compiler_, unit_.recipe, folder_, {"--fatbin"}, unit_.localHeaders);
    if (!plan) return plan.takeError();
    llvm::append_range(plan->readable, unit_.readable);
    for (const Phase &phase : plan->phases) {
      const bool assembles = phase.kind == Phase::Kind::Assemble;
      if (auto error = assembles ? takeSymbolsFromPtx() : llvm::Error::success()) return error;
      auto finished = runPhase(*plan, phase);
      if (!finished) return finished.takeError();
      std::vector<Diagnostic> said;
      for (auto &[diagnostic, member] : parseDiagnostics(finished->errors, stageOf(phase)))
        if (member || assembles) said.push_back(std::move(diagnostic));
      if (!finished->succeeded()) {
        if (assembles ? refuse(std::move(said)) : refuseWith(said)) return llvm::Error::success();
        return failure("nvcc does not take its device code alone: " + finished->errors);
      }
      for (Diagnostic &warning : said) record(std::move(warning));
    }
    return llvm::Error::success();
  }

  /// An error that Clang does not share may come from what nvcc was not given. False where neither
  /// is sure of Clang's first.
  bool refuseWith(const std::vector<Diagnostic> &ofNvcc) {
    std::vector<Diagnostic> errors;
    for (const Split::Error &error : split_.errors) {
      const auto same = llvm::find_if(ofNvcc, [&](const Diagnostic &other) {
        return isError(other) && other.pos.line == error.pos.line && !blamesPyTorch(other);
      });
      if (same != ofNvcc.end())
        errors.push_back(*same);
      else if (error.isCertain)
        errors.push_back(diagnosticOf(error));
      else if (errors.empty())
        return false;
    }
    return refuse(std::move(errors));
  }

  /// With nvcc's quotes, by which the diagnosis tells the kernel's names from the compiler's words.
  static Diagnostic diagnosticOf(Split::Error error) {
    std::ranges::replace(error.message, '\'', '"');
    return {.stage = "host", .severity = "error", .pos = error.pos, .message = error.message};
  }

  static bool blamesPyTorch(const Diagnostic &error) {
    static const llvm::Regex kLacks("^namespace \"(torch|at|c10)\"");
    return kLacks.match(error.message);
  }

  bool refuse(std::vector<Diagnostic> diagnostics) {
    if (firstError(diagnostics) == nullptr) return false;
    for (Diagnostic &diagnostic : diagnostics) record(std::move(diagnostic));
    build_.status = Build::Status::CompileError;
    return true;
  }

  void record(Diagnostic diagnostic) { addDiagnostic(std::move(diagnostic), build_.diagnostics); }

  /// The variables that hold their addresses have then done their work, and are taken out.
  llvm::Error takeSymbolsFromPtx() {
    auto ptx = readFile(folder_ / "unit.ptx");
    if (!ptx) return ptx.takeError();
    static const llvm::Regex kAddress("^\\.global .* (" + kSplitSymbol.str() +
                                      "[0-9]+) = (generic\\()?([A-Za-z0-9_$]+)\\)?;$");
    std::string kept;
    for (const StringRef line : splitLines(*ptx))
      if (llvm::SmallVector<StringRef> at; line.contains(kSplitSymbol) && kAddress.match(line, &at))
        define(at[1], ".asciz \"" + at[3].str() + "\"");
      else if (line.contains(kSplitSymbol))
        return failure("nvcc names no symbol in " + line.str());
      else
        (kept += line) += '\n';
    return writeFileAtomically(folder_ / "unit.ptx", kept);
  }

  void define(StringRef symbol, const std::string &data) {
    assembly_ += llvm::formatv(".globl {0}\n.hidden {0}\n{0}: {1}\n", symbol, data);
  }

  llvm::Error link() {
    assembly_ += ".section .nv_fatbin, \"a\"\n.balign 8\n";
    define(kSplitImage, ".incbin \"unit.fatbin\"");
    assembly_ += ".section .note.GNU-stack, \"\"\n";
    if (auto error = writeFileAtomically(folder_ / "device.s", assembly_)) return error;
    if (auto error = linkLibrary(compiler_, unit_.recipe, folder_, {"unit.o", "device.s"})
                         .moveInto(build_.library))
      return error;
    // The worker notices a missing symbol that lint has not foreseen.
    if (unit_.forecast == Forecast::Unresolved) {
      auto unresolved = unresolvedSymbols(compiler_, build_.library);
      if (!unresolved) return unresolved.takeError();
      if (unresolved->empty()) return failure("no symbol is missing, though lint expects that");
      for (const std::string &symbol : *unresolved) record(undefinedSymbol(symbol));
      build_.status = Build::Status::Unresolved;
    } else if (split_.hasModule) {
      build_.moduleName = moduleBuiltIn(folder_);
    } else if (unit_.recipe.needsModule) {
      record(missingModule());
      build_.status = Build::Status::NoModule;
    }
    return llvm::Error::success();
  }

  const Unit &unit_;
  const BuildTools &compiler_;
  const Split split_;
  const Path folder_;
  std::string assembly_ = ".section .rodata\n";
  Build build_{.method = Build::Method::Split};
};

}  // namespace

bool canSplit(const Unit &unit) {
  const auto changesLaunches = [](StringRef flag) { return flag.ends_with("per-thread"); };
  const bool needsNvcc = !unit.recipe.companions.empty() ||
                         StringRef(unit.source).contains("__managed__") ||
                         llvm::any_of(unit.recipe.nvcc, changesLaunches);
  return unit.forecast == Forecast::FailsEarly || (unit.forecast != Forecast::None && !needsNvcc);
}

llvm::Expected<Build> buildSplit(const Unit &unit, const Path &path, const BuildFlags &flags,
                                 const Dialect &dialect, const BuildTools &compiler) {
  auto scratch = ScratchFolder::createInCache();
  if (!scratch) return scratch.takeError();
  const Path folder = scratch->path();
  // The name by which a check of its own is known, as in nvcc's builds.
  const SplitJob job{
      .path = std::filesystem::absolute(path).parent_path() / memberFile(0),
      .source = unit.source,
      .object = unit.forecast >= Forecast::FailsAtPtxas ? Path() : folder / "unit.o"};
  auto split = splitExtension(dialect, flags, job);
  if (!split) return split.takeError();
  // Lint has read the same text without an error.
  if (!job.object.empty() && !split->errors.empty()) return failure(split->errors.front().message);
  auto build = SplitBuilder(unit, compiler, std::move(*split), folder).run();
  if (!build || build->status != Build::Status::Built) return build;
  std::error_code ignored;
  for (const Path &file : entriesOf(folder))
    if (file != build->library) std::filesystem::remove(file, ignored);
  build->folder = std::make_shared<ScratchFolder>(std::move(*scratch));
  return build;
}

}  // namespace cutriage
