#include "triage/build/symbols.h"

#include <vector>

#include "llvm/ADT/DenseSet.h"
#include "llvm/Object/ObjectFile.h"
#include "triage/build/members.h"

namespace cutriage {
namespace {

using llvm::object::ObjectFile;
using llvm::object::SymbolRef;

struct Section {
  std::vector<uint64_t> refersTo;
  std::vector<llvm::StringRef> undefined;
};
using SectionGraph = std::map<uint64_t, Section>;

// The object comes from the compiler that has just run, so its tables are sound.
llvm::StringRef nameOf(const SymbolRef &symbol) { return llvm::cantFail(symbol.getName()); }

std::optional<uint64_t> sectionOf(const SymbolRef &symbol) {
  const auto section = llvm::cantFail(symbol.getSection());
  if (section == symbol.getObject()->section_end()) return std::nullopt;
  return section->getIndex();
}

SectionGraph graphOf(const ObjectFile &object) {
  SectionGraph graph;
  for (const auto &relocations : object.sections()) {
    const auto patched = llvm::cantFail(relocations.getRelocatedSection());
    if (patched == object.section_end()) continue;
    Section &section = graph[patched->getIndex()];
    for (const auto &relocation : relocations.relocations()) {
      const auto symbol = relocation.getSymbol();
      if (symbol == object.symbol_end()) continue;
      if (const auto target = sectionOf(*symbol))
        section.refersTo.push_back(*target);
      else
        section.undefined.push_back(nameOf(*symbol));
    }
  }
  return graph;
}

std::set<std::string> undefinedFrom(std::vector<uint64_t> pending, SectionGraph &graph) {
  std::set<std::string> undefined;
  llvm::DenseSet<uint64_t> seen;
  while (!pending.empty()) {
    const uint64_t index = pending.back();
    pending.pop_back();
    if (!seen.insert(index).second) continue;
    llvm::append_range(pending, graph[index].refersTo);
    for (const llvm::StringRef name : graph[index].undefined) undefined.insert(name.str());
  }
  return undefined;
}

}  // namespace

llvm::Expected<std::map<size_t, MemberSymbols>> readMemberSymbols(const Path &object, bool alone) {
  auto file = ObjectFile::createObjectFile(object.string());
  if (!file) return file.takeError();

  std::map<size_t, MemberSymbols> members;
  std::map<size_t, std::vector<uint64_t>> roots;
  for (const SymbolRef &symbol : file->getBinary()->symbols()) {
    const auto section = sectionOf(symbol);
    const auto member = alone ? std::optional<size_t>(0) : memberNamedIn(nameOf(symbol));
    if (!section || !member) continue;
    roots[*member].push_back(*section);
    if (llvm::StringRef name = nameOf(symbol); name.consume_front("PyInit_"))
      members[*member].modules.insert(name.str());
  }
  SectionGraph graph = graphOf(*file->getBinary());
  for (auto &[member, sections] : roots)
    members[member].needs = undefinedFrom(std::move(sections), graph);
  return members;
}

}  // namespace cutriage
