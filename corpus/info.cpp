#include "corpus/info.h"

#include "corpus/fields.h"
#include "corpus/links.h"
#include "corpus/table.h"
#include "llvm/ADT/StringExtras.h"
#include "support/limits.h"
#include "support/text.h"

namespace cutriage {
namespace {

using Members = std::vector<JsonMember>;

/// Of two members with one key the last counts, as it does for Python.
const JsonMember *findMember(const Members &members, const char *key) {
  for (const JsonMember &member : llvm::reverse(members))
    if (member.key.contains('\\') ? decodeString(member.key) == key : member.key.trim('"') == key)
      return &member;
  return nullptr;
}

/// Null is no label and no loss either.
bool mayBeReplaced(llvm::StringRef value) {
  if (value == "null") return true;
  const auto members = llvm::expectedToOptional(skimJsonObject(value));
  const JsonMember *schema = members ? findMember(*members, "schema") : nullptr;
  return schema != nullptr && schema->value == "1";
}

llvm::Error checkLabel(const Path &path, const Members &members) {
  const JsonMember *label = findMember(members, "triage");
  if (label == nullptr || mayBeReplaced(label->value)) return llvm::Error::success();
  return failure(path, "the key \"triage\" holds something other than a label of schema 1");
}

/// No schema is published, so the task may also stand one level down.
llvm::StringRef taskIn(const Fields &fields) {
  if (const llvm::StringRef task = fields.raw(kTaskColumn); !task.empty()) return task;
  for (const JsonMember &member : fields.members())
    if (const llvm::StringRef key = member.key.trim('"'); key != "triage")
      if (const llvm::StringRef task = fields.object(key).raw(kTaskColumn); !task.empty())
        return task;
  return "";
}

/// The white space before the first key, which shows how the file is laid out.
llvm::StringRef separatorOf(llvm::StringRef text, const Members &members) {
  if (members.empty()) return "";
  return text.slice(text.find('{') + 1, members.front().key.begin() - text.begin());
}

std::string formatLike(llvm::StringRef separator, const Json &label) {
  const std::vector<llvm::StringRef> lines = splitLines(separator);
  if (lines.size() == 1) return dumpJson(label);
  const llvm::StringRef indent = lines.back();
  const std::string dumped = dumpJson(label, 1);
  std::string text;
  for (const llvm::StringRef line : splitLines(dumped)) {
    if (!text.empty()) {
      text += lineEndOf(separator);
      for (size_t depth = 0; depth <= line.find_first_not_of(' '); ++depth) text += indent;
    }
    text += line.ltrim(' ');
  }
  return text;
}

}  // namespace

llvm::Expected<Info> readInfo(const Path &path) {
  auto bytes = readFile(path, kMostJsonBytes);
  if (!bytes) return bytes.takeError();
  auto fields = Fields::of(withoutByteOrderMark(*bytes));
  if (!fields) return failure(path, llvm::toString(fields.takeError()));
  const Members &members = fields->members();
  if (auto error = checkLabel(path, members)) return error;

  Info info{.taskName = fields->text("op_name"),
            .kernelName = fields->text("kernel_name"),
            .speedup = fields->object("performance").number("speedup"),
            .task = taskIn(*fields).str()};
  if (const JsonMember *label = findMember(members, "triage"); label && label->value != "null")
    info.label = label->value;
  return info;
}

llvm::Error writeLabel(const Path &path, const Json &label) {
  auto bytes = readFile(path, kMostJsonBytes);
  if (!bytes) return bytes.takeError();
  auto members = outlineJsonObject(withoutByteOrderMark(*bytes));
  if (!members) return failure(path, llvm::toString(members.takeError()));
  if (auto error = checkLabel(path, *members)) return error;

  const llvm::StringRef separator = separatorOf(*bytes, *members);
  const std::string value = formatLike(separator, label);
  std::string changed = *bytes;
  if (const JsonMember *old = findMember(*members, "triage"))
    changed.replace(old->value.begin() - bytes->data(), old->value.size(), value);
  else if (members->empty())
    changed.insert(changed.find('{') + 1, "\"triage\": " + value);
  else
    changed.insert(members->back().value.end() - bytes->data(),
                   "," + (separator.empty() ? " " : separator.str()) + "\"triage\": " + value);
  if (changed.size() > kMostJsonBytes)
    return failure(path, "with its label it would be " + largerThan(kMostJsonBytes));
  if (changed == *bytes) return llvm::Error::success();
  llvm::StringRef stem = path.native();
  stem.consume_back(kInfoSuffix);
  return writeOwnFile(path, stem.str() + ".cu", changed);
}

}  // namespace cutriage
