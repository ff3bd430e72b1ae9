// The lenient reader agrees with a strict one, and a label changes no other byte of its file.
#include <fstream>
#include <nlohmann/json.hpp>

#include "corpus/fields.h"
#include "corpus/info.h"
#include "fuzz/fuzz.h"
#include "support/text.h"

namespace cutriage {
namespace {

using llvm::StringRef;
using Members = std::vector<JsonMember>;

bool same(const JsonMember &a, const JsonMember &b) { return a.key == b.key && a.value == b.value; }

void checkAgainstStrict(const Members &members, const Json &strict) {
  Json rebuilt = Json::object();
  for (const auto &[key, text] : members) {
    const Json value = rebuilt[decodeString(key)] = Json::parse(text);
    if (value.is_string()) REQUIRE(value.get<std::string>() == decodeString(text));
    Json items = Json::array();
    for (const StringRef item : skimJsonArray(text)) items.push_back(Json::parse(item));
    REQUIRE(value.is_array() ? items == value : items.empty());
  }
  REQUIRE(rebuilt == strict);
}

/// Whether it is a whole object.
bool checkReading(StringRef text) {
  const auto outlined = llvm::expectedToOptional(outlineJsonObject(text));
  const auto fields = llvm::expectedToOptional(Fields::of(text));
  if (outlined) REQUIRE(fields && std::ranges::equal(*outlined, fields->members(), same));
  for (const JsonMember &member : fields ? fields->members() : Members()) {
    const StringRef name = member.key.trim("\" ");
    REQUIRE(!fields->raw(name).empty());
    if (fields->count(name)) REQUIRE(fields->number(name) >= 0);
  }
  // The strict parser passes over a byte order mark, and stops at a NUL.
  const Json strict = Json::parse(text, nullptr, /*allow_exceptions=*/false);
  if (strict.is_object() && !text.contains('\0') && text == withoutByteOrderMark(text)) {
    REQUIRE(outlined);
    checkAgainstStrict(*outlined, strict);
  }
  return outlined.has_value();
}

/// The text without the label, or without all that a first label brings.
std::string withoutLabel(StringRef text, const Members &members, size_t index, bool isNew) {
  const char *begin = members[index].value.begin();
  if (isNew) begin = index == 0 ? members[0].key.begin() : members[index - 1].value.end();
  return std::string(text.begin(), begin) + std::string(members[index].value.end(), text.end());
}

void checkWriting(const std::string &before) {
  static const ScratchFolder folder = llvm::cantFail(ScratchFolder::create());
  const Path path = folder.path() / "info.json";
  std::ofstream(path, std::ios::binary) << before;
  const Json label = {{"schema", 1}, {"summary", " \"}\n"}, {"findings", {Json::object(), 2}}};

  const auto info = llvm::expectedToOptional(readInfo(path));
  const bool refused = llvm::errorToBool(writeLabel(path, label));
  const std::string after = llvm::cantFail(readFile(path));
  const auto old = llvm::expectedToOptional(outlineJsonObject(withoutByteOrderMark(before)));
  REQUIRE(refused == (!info || !old));
  if (refused) return REQUIRE(after == before);

  const Info labelled = llvm::cantFail(readInfo(path));
  REQUIRE(Json::parse(labelled.label) == label);
  REQUIRE(labelled.taskName == info->taskName && labelled.task == info->task);
  const Members members = llvm::cantFail(outlineJsonObject(withoutByteOrderMark(after)));
  size_t index = members.size() - 1;
  while (decodeString(members.at(index).key) != "triage") --index;
  const bool isNew = index == old->size();
  REQUIRE(withoutLabel(after, members, index, isNew) ==
          (isNew ? before : withoutLabel(before, *old, index, false)));
  llvm::cantFail(writeLabel(path, label));
  if (!old->empty()) REQUIRE(llvm::cantFail(readFile(path)) == after);
}

}  // namespace

void check(const std::string &input) {
  // Files are slow, so most of what is refused anyway stays off them.
  if (checkReading(withoutByteOrderMark(input)) || input.size() % 16 == 0) checkWriting(input);
}

}  // namespace cutriage
