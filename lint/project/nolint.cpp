#include "lint/project/nolint.h"

#include <fnmatch.h>

#include "analyzer/frontend/tokens.h"
#include "llvm/ADT/StringExtras.h"
#include "rules/blame.h"

namespace cutriage {
namespace {

using llvm::StringRef;

struct Marker {
  StringRef kind;   ///< What follows the first six letters.
  StringRef rules;  ///< Globs, between commas.
  unsigned line;
};

void addMarkers(StringRef comment, unsigned line, std::vector<Marker> &markers) {
  constexpr StringRef kWord = "NOLINT";
  for (size_t at = 0; (at = comment.find(kWord, at)) != StringRef::npos;) {
    at += kWord.size();
    const StringRef kind = comment.substr(at).take_while(llvm::isAlnum);
    StringRef rest = comment.substr(at + kind.size());
    markers.push_back({kind, rest.consume_front("(") ? rest.split(')').first : "*",
                       line + static_cast<unsigned>(comment.take_front(at).count('\n'))});
  }
}

std::vector<Marker> markersOf(const std::string &source) {
  std::vector<Marker> markers;
  unsigned line = 1;
  const char *counted = source.data();
  for (const StringRef comment : commentsOf(source)) {
    line += std::count(std::exchange(counted, comment.begin()), comment.begin(), '\n');
    addMarkers(comment, line, markers);
  }
  return markers;
}

bool isSilenced(const Finding &finding, unsigned line, const std::vector<Marker> &markers) {
  const auto names = [&](StringRef glob) {
    return ::fnmatch(glob.trim().str().c_str(), finding.rule.c_str(), 0) == 0;
  };
  unsigned open = 0;
  for (const Marker &marker : markers) {
    if (marker.line > line) break;
    if (llvm::none_of(llvm::split(marker.rules, ','), names)) continue;
    if (marker.kind.empty() && marker.line == line) return true;
    if (marker.kind == "NEXTLINE" && marker.line + 1 == line) return true;
    if (marker.kind == "BEGIN") ++open;
    if (marker.kind == "END" && marker.line < line && open > 0) --open;
  }
  return open > 0;
}

}  // namespace

void dropSilenced(const std::string &source, std::vector<Finding> &findings) {
  if (findings.empty()) return;
  const std::vector<Marker> markers = markersOf(source);
  std::erase_if(findings, [&](const Finding &finding) {
    const std::optional<unsigned> symptom = symptomLineOf(finding);
    return isSilenced(finding, finding.pos.line, markers) ||
           (symptom && isSilenced(finding, *symptom, markers));
  });
}

}  // namespace cutriage
