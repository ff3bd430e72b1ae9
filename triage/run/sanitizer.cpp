#include "triage/run/sanitizer.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Regex.h"
#include "support/readable.h"
#include "support/text.h"

namespace cutriage {
namespace {

using llvm::StringRef;
using RecordLines = std::vector<StringRef>;

constexpr double kSeconds = 60;
constexpr llvm::StringLiteral kPrefix = "=========";

/// A record is a line of the tool's, and the indented lines below it.
std::vector<RecordLines> recordsIn(StringRef output) {
  std::vector<RecordLines> records;
  for (StringRef line : splitLines(output)) {
    if (!line.consume_front(kPrefix) || line.trim().empty()) continue;
    if (records.empty() || !line.starts_with("  ")) records.emplace_back();
    records.back().push_back(line.trim());
  }
  return records;
}

/// The lines of the kernel's file that the device frames name, innermost first.
std::vector<unsigned> ownLines(const RecordLines &record) {
  static const llvm::Regex kPlace("cutriage_k[0-9]+_\\.cu:([0-9]+)");
  std::vector<unsigned> lines;
  for (const StringRef text : record) {
    llvm::SmallVector<StringRef, 2> parts;
    if (!text.starts_with("Host Frame") && kPlace.match(text, &parts))
      parts[1].getAsInteger(10, lines.emplace_back());
  }
  return lines;
}

Cause causeOf(const RecordLines &record) {
  const StringRef head = record.front();
  if (head.starts_with("Invalid __")) {
    if (llvm::any_of(record, [](StringRef text) { return text.ends_with("is misaligned"); }))
      return Cause::MisalignedAccess;
    if (head.contains("__shared__")) return Cause::SharedOutOfBounds;
    return head.contains("__local__") ? Cause::LocalOutOfBounds : Cause::GlobalOutOfBounds;
  }
  if (head.starts_with("Uninitialized __")) return Cause::UninitializedRead;
  // A race within one warp is only a warning to the tool.
  if (head.contains("Race reported"))
    return head.starts_with("Warning") ? Cause::WarpSynchronous : Cause::MissingBarrier;
  if (head.starts_with("Barrier error"))
    return head.contains("Divergent") ? Cause::DivergentBarrier : Cause::ShuffleMask;
  return Cause::Unknown;
}

/// Without addresses, which differ from run to run.
std::string messageOf(const RecordLines &record) {
  static const llvm::Regex kAccess("(Read|Write) access");
  static const llvm::Regex kAddress(" (at )?0x[0-9a-f]+");
  if (record.front().contains("Race reported")) {
    std::vector<std::string> accesses;
    for (const StringRef text : llvm::ArrayRef(record).take_front(2))
      if (llvm::SmallVector<StringRef, 2> parts; kAccess.match(text, &parts))
        accesses.push_back("a " + parts[1].lower());
    return "a race in shared memory between " + llvm::join(accesses, " and ");
  }
  std::string message = record.front().rtrim('.').str();
  for (const StringRef text : record)
    if (text.starts_with("by thread") || text.starts_with("and is "))
      message += " " + kAddress.sub("", text);
  return message;
}

/// Empty if the tool saw the whole call and counted no error.
std::string whyNotClean(const Finished &finished) {
  if (finished.timedOut) return "compute-sanitizer did not finish in time";
  std::string summary;
  for (const RecordLines &record : recordsIn(finished.output)) {
    const StringRef head = record.front();
    if (head.contains("SUMMARY: "))
      summary = head;
    else if (head.starts_with("Error") || head.starts_with("Internal"))
      return "compute-sanitizer says: " + head.take_front(200).str();
  }
  if (!finished.succeeded() || summary.empty()) return "the run under compute-sanitizer failed";
  if (!StringRef(summary).contains("SUMMARY: 0 "))
    return "compute-sanitizer's errors lie outside the kernel's file";
  return "";
}

}  // namespace

Path findSanitizer(const CudaToolkit &cuda, const PyTorch &torch) {
  const std::string wheel = "cu" + StringRef(torch.cudaVersion).split('.').first.str();
  std::vector<Path> places = {
      cuda.root / "bin/compute-sanitizer",
      torch.libraries.parent_path().parent_path() / "nvidia" / wheel / "bin/compute-sanitizer"};
  llvm::append_range(places, programsOnPath("compute-sanitizer"));
  const auto found = llvm::find_if(places, [](const Path &p) { return !fileStamp(p).empty(); });
  return found == places.end() ? Path() : *found;
}

std::vector<RunWitness> parseSanitizer(const std::string &tool, StringRef output) {
  std::vector<RunWitness> witnesses;
  for (const RecordLines &record : recordsIn(output)) {
    const Cause cause = causeOf(record);
    const std::vector<unsigned> lines = ownLines(record);
    if (cause == Cause::Unknown || lines.empty()) continue;
    const auto repeats = [&](const RunWitness &known) {
      return known.cause == cause && known.line == lines.front();
    };
    if (llvm::any_of(witnesses, repeats)) continue;
    const unsigned otherLine = tool == "racecheck" && lines.size() > 1 ? lines[1] : 0;
    witnesses.push_back({tool, cause, lines.front(), otherLine, messageOf(record)});
  }
  return witnesses;
}

Measurement runSanitizer(const Path &sanitizer, Command once, const Trial &trial) {
  if (sanitizer.empty()) return {.inapplicable = "compute-sanitizer is not installed"};
  auto scratch = ScratchFolder::create();
  if (!scratch) return {.inapplicable = llvm::toString(scratch.takeError())};
  once.arguments.insert(once.arguments.begin(),
                        {sanitizer, "--tool", trial.sanitizer, "--print-limit", "20",
                         "--show-backtrace", "device", "--report-api-errors", "no"});
  // PyTorch's allocator would hide a small overrun inside one of its blocks.
  once.environment["PYTORCH_NO_CUDA_MEMORY_CACHING"] = "1";
  once.folder = scratch->path();
  llvm::append_range(once.readable, foldersOf(sanitizer));
  once.sandbox = Sandbox::WatchedGpu;
  once.input = requestFor(trial);
  once.timeoutSeconds = kSeconds;
  auto finished = runCommand(once);
  if (!finished) return {.inapplicable = llvm::toString(finished.takeError())};
  Measurement seen{.witnesses = parseSanitizer(trial.sanitizer, finished->output)};
  if (seen.witnesses.empty()) seen.inapplicable = whyNotClean(*finished);
  return seen;
}

}  // namespace cutriage
