#include "analyzer/call_text.h"

#include <charconv>
#include <map>

#include "analyzer/host/tensors.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

namespace cutriage {
namespace {

using llvm::StringRef;

constexpr unsigned kDeepestValue = 16;
constexpr size_t kLongestCall = 16 << 10, kMostDimensions = 64, kLongestQuote = 200;
constexpr double kMostTensorElements = 0x1p48;

/// The first name of a dtype is the one that is printed. PyTorch's own names are read too.
constexpr std::pair<StringRef, DType> kShortDTypes[] = {
    {"f32", DType::Float},       {"f16", DType::Half},        {"bf16", DType::BFloat16},
    {"f64", DType::Double},      {"i8", DType::Int8},         {"u8", DType::UInt8},
    {"i16", DType::Int16},       {"i32", DType::Int32},       {"i64", DType::Int64},
    {"e4m3", DType::Float8E4M3}, {"e5m2", DType::Float8E5M2}, {"fp8", DType::Float8E4M3},
    {"fp16", DType::Half},       {"fp32", DType::Float},      {"fp64", DType::Double},
    {"half", DType::Half},       {"float", DType::Float},     {"double", DType::Double},
    {"int", DType::Int32},       {"long", DType::Int64}};

DType dtypeWritten(StringRef word) {
  word.consume_front("torch.");
  for (const auto &[name, dtype] : kShortDTypes)
    if (name == word) return dtype;
  return dtypeNamed(word);
}

std::string shortName(DType dtype) {
  for (const auto &[name, named] : kShortDTypes)
    if (named == dtype) return name.str();
  return dtypeName(dtype);
}

struct MalformedCall {
  std::string problem;
};

class CallParser {
 public:
  CallParser(StringRef text, llvm::ArrayRef<int64_t> values) : rest_(text), values_(values) {}

  CallPattern parse() && {
    if (rest_.size() > kLongestCall) throw MalformedCall{"it is too long"};
    pattern_.call.isWritten = true;
    pattern_.call.entry = word();
    while (take("::")) pattern_.call.entry += "::" + requireWord("a name").str();
    require("(");
    std::vector<TaskValue> &arguments = pattern_.call.arguments;
    items(")", [&] {
      const std::string name = label();
      if (!name.empty() && llvm::is_contained(llvm::map_range(arguments, nameOf), name))
        throw MalformedCall{name + " is given twice"};
      arguments.push_back(value(0));
      arguments.back().name = name;
    });
    if (!rest_.trim().empty()) expected("the end");
    return std::move(pattern_);
  }

 private:
  using Kind = TaskValue::Kind;

  static const std::string &nameOf(const TaskValue &value) { return value.name; }

  [[noreturn]] void expected(const std::string &what) const {
    const StringRef rest = rest_.trim();
    throw MalformedCall{"expected " + what +
                        (rest.empty() ? " at its end" : " at `" + rest.take_front(24).str() + "`")};
  }

  bool take(StringRef token) {
    rest_ = rest_.ltrim();
    return rest_.consume_front(token);
  }

  void require(StringRef token) {
    if (!take(token)) expected("`" + token.str() + "`");
  }

  StringRef word() {
    rest_ = rest_.ltrim();
    if (rest_.empty() || (!llvm::isAlpha(rest_[0]) && rest_[0] != '_')) return "";
    const StringRef found =
        rest_.take_while([](char c) { return llvm::isAlnum(c) || c == '_' || c == '.'; });
    rest_ = rest_.drop_front(found.size());
    return found;
  }

  StringRef requireWord(const char *what) {
    const StringRef found = word();
    if (found.empty()) expected(what);
    return found;
  }

  void items(StringRef closer, llvm::function_ref<void()> item) {
    while (!take(closer)) {
      item();
      if (!take(",") && !rest_.starts_with(closer)) expected("`,` or `" + closer.str() + "`");
    }
  }

  /// The name before a value; empty if it has none.
  std::string label() {
    const StringRef before = rest_, name = word();
    if (!name.empty() && (take(":") || take("="))) return name.str();
    rest_ = before;
    return "";
  }

  int64_t literal() {
    rest_ = rest_.ltrim();
    int64_t number = 0;
    const auto [end, error] = std::from_chars(rest_.begin(), rest_.end(), number);
    if (error != std::errc()) expected("a whole number of at most 64 bits");
    rest_ = rest_.drop_front(end - rest_.begin());
    return number;
  }

  int64_t numberOrRange() {
    const int64_t least = literal();
    if (!take("..")) return least;
    const int64_t most = literal();
    if (least < 0 || most < least || static_cast<double>(most) > kMostTensorElements)
      throw MalformedCall{llvm::formatv("{0}..{1} is no range of sizes", least, most)};
    const size_t index = pattern_.ranges.size();
    pattern_.ranges.push_back({least, most});
    return index < values_.size() ? values_[index] : least;
  }

  /// A number, a range, or a name that one of them is given to.
  int64_t integer() {
    const std::string name = word().str();
    if (name.empty()) return numberOrRange();
    if (take("=")) {
      if (!sizes_.emplace(name, numberOrRange()).second)
        throw MalformedCall{"the size " + name + " is given a value twice"};
    } else if (!sizes_.contains(name)) {
      throw MalformedCall{name + " is no dtype, and no size that was named before, as in `" + name +
                          " = 1..4096`"};
    }
    return sizes_.at(name);
  }

  std::vector<int64_t> extents() {
    std::vector<int64_t> sizes;
    items("]", [&] {
      if (sizes.emplace_back(integer()) < 0) throw MalformedCall{"a size or a stride is negative"};
      if (sizes.size() > kMostDimensions) throw MalformedCall{"a tensor has too many dimensions"};
    });
    return sizes;
  }

  TaskValue tensor(DType dtype) {
    if (take("?")) {
      require("]");
      TaskValue unsized = writtenTensor({1}, dtype);
      unsized.storageBytes = -1;
      return unsized;
    }
    const std::vector<int64_t> sizes = extents();
    double elements = 1;
    for (const int64_t size : sizes) elements *= static_cast<double>(std::max<int64_t>(size, 1));
    if (elements > kMostTensorElements) throw MalformedCall{"a tensor is too large"};
    TaskValue made = writtenTensor(sizes, dtype);
    if (take("strides")) {
      require("[");
      const std::vector<int64_t> &strides = made.shape.strides = extents();
      if (strides.size() != sizes.size()) throw MalformedCall{"each size needs one stride"};
      double last = 0;
      for (const auto [size, stride] : llvm::zip(sizes, strides))
        last += static_cast<double>(std::max<int64_t>(size - 1, 0)) * static_cast<double>(stride);
      if (last > kMostTensorElements) throw MalformedCall{"a tensor is too large"};
      if (made.storageBytes != 0)
        made.storageBytes = (static_cast<int64_t>(last) + 1) * elementBytes(dtype);
    }
    made.onDevice = !take("cpu");
    return made;
  }

  std::optional<TaskValue> real() {
    TaskValue number{.kind = Kind::Float};
    const auto [end, error] = std::from_chars(rest_.begin(), rest_.end(), number.real);
    const StringRef text(rest_.begin(), end - rest_.begin()), after = rest_.substr(text.size());
    const bool isWhole = text.find_first_not_of("-0123456789") == StringRef::npos;
    const bool goesOn =
        !after.empty() && (llvm::isAlnum(after[0]) || StringRef("._").contains(after[0]));
    if (error != std::errc() || isWhole || goesOn) return std::nullopt;
    rest_ = after;
    return number;
  }

  TaskValue value(unsigned depth) {
    if (depth > kDeepestValue) throw MalformedCall{"its values are nested too deeply"};
    TaskValue made;
    for (const auto &[opener, closer, kind] :
         {std::tuple("[", "]", Kind::List), {"(", ")", Kind::Tuple}, {"{", "}", Kind::Dict}}) {
      if (!take(opener)) continue;
      made.kind = kind;
      items(closer, [&] {
        if (made.kind == Kind::Dict) {
          made.keys.push_back({.kind = Kind::String, .text = label()});
          if (made.keys.back().text.empty()) expected("a name and `:`");
        }
        made.items.push_back(value(depth + 1));
      });
      return made;
    }
    for (const StringRef quote : {"\"", "'"}) {
      if (!take(quote)) continue;
      made = {.kind = Kind::String, .text = rest_.substr(0, rest_.find(quote)).str()};
      rest_ = rest_.drop_front(made.text.size());
      require(quote);
      return made;
    }
    if (std::optional<TaskValue> number = real()) return *number;

    const StringRef before = rest_, name = word();
    if (name == "None") return made;
    if (name.equals_insensitive("true") || name.equals_insensitive("false"))
      return {.kind = Kind::Bool, .integer = name.equals_insensitive("true")};
    if (const DType dtype = dtypeWritten(name); dtype != DType::Unknown)
      return take("[")
                 ? tensor(dtype)
                 : TaskValue{.kind = Kind::Object, .text = "dtype", .shape = {.dtype = dtype}};
    if (!name.empty() && take("["))
      throw MalformedCall{name.str() +
                          " is no dtype; there are f32, f16, bf16, f64, e4m3, e5m2, i8, u8, i16, "
                          "i32, i64, bool and PyTorch's names"};
    rest_ = before;
    if (name.empty() && (rest_.empty() || (!llvm::isDigit(rest_[0]) && rest_[0] != '-')))
      expected("a value");
    return {.kind = Kind::Int, .integer = integer()};
  }

  StringRef rest_;
  llvm::ArrayRef<int64_t> values_;
  CallPattern pattern_;
  std::map<std::string, int64_t> sizes_;
};

std::string printTensor(const TaskValue &value) {
  const TensorShape &shape = value.shape;
  if (value.storageBytes < 0) return shortName(shape.dtype) + "[?]";
  const bool isPlain = shape.strides == writtenTensor(shape.sizes, shape.dtype).shape.strides;
  return shortName(shape.dtype) + describeSizes(shape.sizes) +
         (isPlain ? "" : " strides " + describeSizes(shape.strides)) +
         (value.onDevice ? "" : " cpu");
}

std::string printValue(const TaskValue &value) {
  using enum TaskValue::Kind;
  if (value.kind == None) return "None";
  if (value.kind == Bool) return value.integer ? "True" : "False";
  if (value.kind == Int) return std::to_string(value.integer);
  if (value.kind == Tensor) return printTensor(value);
  if (value.kind == Object) return shortName(value.shape.dtype);
  if (value.kind == String) {
    const char quote = StringRef(value.text).contains('"') ? '\'' : '"';
    return quote + value.text + quote;
  }
  if (value.kind == Float) {
    char digits[32];
    const std::string text(digits, std::to_chars(digits, std::end(digits), value.real).ptr);
    return text.find_first_not_of("-0123456789") == std::string::npos ? text + ".0" : text;
  }
  std::vector<std::string> items;
  items.reserve(value.items.size());
  for (const auto [i, item] : llvm::enumerate(value.items))
    items.push_back((value.kind == Dict ? value.keys[i].text + ": " : "") + printValue(item));
  const char *brackets = value.kind == Dict ? "{}" : value.kind == Tuple ? "()" : "[]";
  return brackets[0] + llvm::join(items, ", ") + brackets[1];
}

}  // namespace

llvm::Expected<CallPattern> parseCall(StringRef text, llvm::ArrayRef<int64_t> values) {
  try {
    return CallParser(text, values).parse();
  } catch (const MalformedCall &malformed) {
    return llvm::createStringError(
        "cannot read the call `" + text.take_front(kLongestQuote) + "`: " + malformed.problem +
        ". A call looks like `softmax(x: bf16[32, 8192], dim: 1)`, and a size may be a range such "
        "as 1..4096");
  }
}

std::string printCall(const TaskCall &call) {
  std::vector<std::string> arguments;
  arguments.reserve(call.arguments.size());
  for (const TaskValue &argument : call.arguments)
    arguments.push_back((argument.name.empty() ? "" : argument.name + ": ") + printValue(argument));
  return call.entry + "(" + llvm::join(arguments, ", ") + ")";
}

TaskValue writtenTensor(const std::vector<int64_t> &sizes, DType dtype) {
  const TensorShape shape = host::contiguousShape(sizes, dtype);
  return {.kind = TaskValue::Kind::Tensor,
          .shape = shape,
          .storageBytes = shape.elements() * elementBytes(dtype),
          .mutatedByReference = true,
          .unusedByReference = true};
}

std::vector<WrittenCall> callsInComments(StringRef source) {
  std::vector<WrittenCall> calls;
  unsigned number = 0;
  int64_t open = 0;
  for (StringRef line : llvm::split(source, '\n')) {
    ++number;
    line = line.trim();
    if (!line.starts_with("//")) {
      open = 0;
      continue;
    }
    line = line.ltrim('/').ltrim();
    if (line.consume_front("cutriage:")) {
      calls.push_back({line.trim().str(), WrittenCall::Source::Comment, number});
      open = 0;
    } else if (open > 0) {
      calls.back().text += " " + line.str();
    } else {
      continue;
    }
    open += static_cast<int64_t>(line.count('(')) - static_cast<int64_t>(line.count(')'));
  }
  return calls;
}

}  // namespace cutriage
