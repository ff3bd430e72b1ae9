#include "report/trail_text.h"

#include <set>

#include "llvm/ADT/StringExtras.h"
#include "support/text.h"

namespace cutriage {
namespace {

std::string extentsText(const std::vector<int64_t> &extents) {
  if (extents.empty()) return "unknown";
  return "[" + llvm::join(llvm::map_range(extents, llvm::itostr), ", ") + "]";
}

std::string onLine(unsigned line) { return line == 0 ? "" : " on line " + std::to_string(line); }

std::string callHeading(const FollowedCall &call) {
  std::string heading = call.basis + " call";
  if (!call.call.empty()) heading += " " + call.call;
  if (!call.assumption.empty()) heading += ", " + call.assumption;
  return printable(heading) + "\n";
}

std::string launchEntry(const FollowedLaunch &launch) {
  std::string text = "  launch " + printable(launch.kernel) + onLine(launch.line) + ": grid " +
                     extentsText(launch.grid) + ", block " + extentsText(launch.block);
  if (launch.sharedBytes != 0)
    text += ", " + (launch.sharedBytes < 0 ? "unknown" : std::to_string(launch.sharedBytes)) +
            " bytes of dynamic shared memory";
  if (launch.times > 1) text += ", " + counted(launch.times, "time");
  text += "\n";
  for (const FollowedArgument &argument : launch.arguments)
    text += "    " + printable(argument.name + " = " + argument.value) + "\n";
  return text;
}

std::string bufferEntry(const FollowedBuffer &buffer) {
  return "  buffer " + printable(buffer.name) + ": " +
         (buffer.type.empty() ? "" : buffer.type + ", ") +
         (buffer.bytes < 0 ? "unknown size" : counted(buffer.bytes, "byte")) + ", " +
         buffer.origin + onLine(buffer.line) + "\n";
}

}  // namespace

std::string trailText(const std::string &place, const Trail &trail) {
  std::string text;
  for (const FollowedCall &call : trail) {
    text += place + " " + callHeading(call);
    for (const FollowedLaunch &launch : call.launches) text += launchEntry(launch);
    if (call.launches.empty()) text += "  no launch\n";
    for (const FollowedBuffer &buffer : call.buffers) text += bufferEntry(buffer);
    for (const std::string &gap : call.gaps) text += "  gap: " + printable(gap) + "\n";
    text += "\n";
  }
  return text;
}

std::string launchesText(const Trail &trail, unsigned line) {
  std::string text;
  for (const FollowedCall &call : trail) {
    if (call.basis == "variant") continue;
    std::string entries;
    std::set<unsigned> buffers;
    for (const FollowedLaunch &launch : call.launches) {
      if (launch.line != line) continue;
      entries += launchEntry(launch);
      for (const FollowedArgument &argument : launch.arguments)
        buffers.insert(argument.buffers.begin(), argument.buffers.end());
    }
    for (const unsigned buffer : buffers) entries += bufferEntry(call.buffers[buffer]);
    if (!entries.empty()) text += callHeading(call) + entries;
  }
  return text;
}

}  // namespace cutriage
