// Strings and the ways to build them. Host code makes the names of weights so.
#include "analyzer/host/library.h"
#include "llvm/ADT/StringExtras.h"

namespace cutriage::host {

namespace {

using Kind = Type::Kind;

/// An argument as a stream would print it.
std::string printed(Call &call, size_t index) {
  if (call[index].as<Int>() || call[index].as<double>())
    return toText(call[index], call.type(index));
  return call.text(index);
}

Value append(Call &call) {
  if (call.size() != 2) call.decline();
  call.runtime.store(call.arguments[0].place, call.text(0) + printed(call, 1), call.type(0));
  return call.arguments[0].place;
}

Value search(Call &call) {
  if (call.size() != 3) call.decline();
  const std::string text = call.text(0), wanted = printed(call, 1);
  const auto from = static_cast<size_t>(call.get<Int>(2).value);
  return call.name == "find" ? text.find(wanted, from) : text.rfind(wanted, from);
}

std::string part(Call &call) {
  const std::string text = call.text(0);
  if (static_cast<size_t>(call.integer(1)) > text.size())
    call.runtime.raise(HostFault::Kind::LibraryThrew,
                       call.name + " starts past the end of \"" + text + "\"",
                       {"out_of_range", "logic_error"});
  return text.substr(call.integer(1), call.integer(2));
}

Value toNumber(Call &call) {
  int64_t number = 0;
  if (call.integerOr("__base", 10) != 10 ||
      llvm::StringRef(call.text(0)).consumeInteger(10, number))
    call.decline();
  return number;
}

/// sprintf and snprintf, for integers and strings.
Value format(Call &call) {
  size_t next = call.name == "snprintf" ? 2 : 1;
  const std::string pattern = call.text(next++);
  std::string text;
  for (llvm::StringRef rest = pattern; !rest.empty();) {
    const bool converts = rest.contains('%');
    const auto [before, after] = rest.split('%');
    text += before;
    if (!converts) break;
    rest = after.ltrim("lz");
    if (rest.empty() || !llvm::StringRef("dius").contains(rest[0])) call.decline();
    text += rest[0] == 's' ? call.text(next) : std::to_string(call.integer(next));
    rest = rest.drop_front();
    ++next;
  }
  const int64_t size = std::ssize(text) + 1;
  const auto buffer = call.get<Address>(0);
  if ((call.name == "snprintf" && size > call.integer(1)) || buffer.object->allocated)
    call.decline();
  poke(buffer, text, {.size = size});
  return text.size();
}

const ModelTable methods{
    {"c_str data what operator str",
     [](Call &call) {
       if (call.size() > 1) call.decline();
       return call[0];
     }},
    {"size length", [](Call &call) { return call.text(0).size(); }},
    {"empty", [](Call &call) { return call.text(0).empty(); }},
    {"operator+= append push_back", append},
    {"find rfind", search},
    {"substr", part},
    {"compare",
     [](Call &call) {
       if (call.size() != 2 && call.size() != 4) call.decline();
       return (call.size() == 2 ? call.text(0) : part(call)).compare(call.text(call.size() - 1));
     }},
    {"starts_with", [](Call &call) { return call.text(0).starts_with(printed(call, 1)); }},
    {"ends_with", [](Call &call) { return call.text(0).ends_with(printed(call, 1)); }},
    {"stoi stol stoll", toNumber},
};

const ModelTable functions{
    {"to_string",
     [](Call &call) {
       return call[0].as<double>() ? std::to_string(call.real(0))
                                   : std::to_string(call.get<Int>(0).value);
     }},
    {"strcmp", [](Call &call) { return call.text(0).compare(call.text(1)); }},
    {"strlen", [](Call &call) { return call.text(0).size(); }},
    {"sprintf snprintf", format},
};

}  // namespace

std::optional<Value> callString(Call &call) {
  if (call.size() == 0) return std::nullopt;
  if (call.name == "operator+" && call.result->kind == Kind::String)
    return printed(call, 0) + printed(call, 1);
  // A string stream is held as its text, also where it is seen as any stream.
  if (call.name == "operator<<" && call[0].as<std::string>()) return append(call);
  if (call.has(0, Kind::String) && (call.isMethod || call.scope == "std"))
    return methods.apply(call);
  return !call.isMethod && (call.scope.empty() || call.scope == "std") ? functions.apply(call)
                                                                       : std::nullopt;
}

}  // namespace cutriage::host
