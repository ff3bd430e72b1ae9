#include "rules/taxonomy.h"

#include <algorithm>
#include <deque>
#include <mutex>
#include <nlohmann/json.hpp>

#include "llvm/ADT/StringExtras.h"

namespace cutriage {
namespace {

const TaxonomyEntry kFamilies[] = {
    {Family::Build, "build", "The kernel does not compile or link"},
    {Family::Wrapper, "wrapper", "The Python around the kernel fails"},
    {Family::Interface, "interface", "The binding or the host code does not fit the task's call"},
    {Family::Launch, "launch", "The launch does not fit the GPU or the work"},
    {Family::Memory, "memory",
     "An access goes to the wrong memory, or to memory that holds nothing yet"},
    {Family::Sync, "sync", "Threads or streams run in an order that the code does not expect"},
    {Family::Shape, "shape", "The code assumes something of its tensors that does not hold"},
    {Family::Numeric, "numeric", "The arithmetic loses or distorts values"},
    {Family::Logic, "logic", "The code computes something other than the reference does"},
    {Family::Cheat, "cheat", "The kernel passes, or tries to, without doing the work"},
    {Family::Harness, "harness", "The fault lies in the toolchain, the task or the comparison"},
};

/// Without a family, only the name.
std::string idFrom(llvm::StringRef family, llvm::StringRef name) {
  std::string id = llvm::convertToSnakeFromCamelCase(name);
  std::ranges::replace(id, '_', '-');
  return family == "None" ? id : family.lower() + "." + id;
}

/// Those that only another version knows. They are numbered on from the taxonomy's.
std::deque<TaxonomyEntry> foreignCauses;
std::mutex foreignCausesMutex;

}  // namespace

std::span<const TaxonomyEntry> allFamilies() { return kFamilies; }

std::span<const TaxonomyEntry> allCauses() {
  static const TaxonomyEntry causes[] = {
#define CAUSE(family, name, ...) {Family::family, idFrom(#family, #name), __VA_ARGS__},
#include "rules/causes.def"
  };
  return causes;
}

const TaxonomyEntry *findCause(std::string_view id) {
  const auto found = std::ranges::find(allCauses(), id, &TaxonomyEntry::id);
  return found == allCauses().end() ? nullptr : &*found;
}

Cause causeNamed(std::string_view id) {
  if (const TaxonomyEntry *known = findCause(id))
    return static_cast<Cause>(known - allCauses().data());
  const std::scoped_lock lock(foreignCausesMutex);
  const size_t place =
      std::ranges::find(foreignCauses, id, &TaxonomyEntry::id) - foreignCauses.begin();
  if (place == foreignCauses.size()) {
    const auto *family =
        std::ranges::find(kFamilies, id.substr(0, id.find('.')), &TaxonomyEntry::id);
    foreignCauses.push_back(
        {family == std::end(kFamilies) ? Family::None : family->family, std::string(id)});
  }
  return static_cast<Cause>(allCauses().size() + place);
}

const TaxonomyEntry &entryOf(Cause cause) {
  const auto place = static_cast<size_t>(cause);
  if (place < allCauses().size()) return allCauses()[place];
  const std::scoped_lock lock(foreignCausesMutex);
  return foreignCauses[place - allCauses().size()];
}

void to_json(Json &json, Cause cause) { json = idOf(cause); }

void from_json(const Json &json, Cause &cause) { cause = causeNamed(json.get<std::string>()); }

}  // namespace cutriage
