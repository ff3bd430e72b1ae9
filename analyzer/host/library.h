// Models of library functions. They see calls in this reduced form, and nothing of Clang.
#pragma once

#include <initializer_list>
#include <string_view>

#include "analyzer/host/runtime.h"

namespace cutriage::host {

/// A model cannot give the result. The call is then treated as one with no model.
struct NotKnown {
  Unknown value;
};

struct Argument {
  Value value;
  Value place;  ///< Where it is passed by reference.
  const Type *type = nullptr;
  std::string_view name;   ///< The parameter's.
  bool isMutable = false;  ///< Passed by a reference that is not const.
};

/// What a model may ask of the interpreter.
class Machine {
 public:
  virtual ~Machine() = default;
  virtual KernelInfo kernelInfo(const Function &kernel) = 0;
  /// The device memory of a __constant__ or __device__ variable.
  virtual ObjectPtr deviceVariable(const clang::VarDecl &variable) = 0;
  /// Runs `action` when the scope of the variable that is being declared ends.
  virtual void atScopeEnd(std::function<void()> action) = 0;
  /// Empty if the enumeration has none of that value.
  virtual std::string enumeratorOf(const Type &type, int64_t value) = 0;
  /// Sets a field of the struct that the current call's first parameter points to.
  virtual void setField(const Address &record, std::string_view field,
                        const std::vector<int64_t> &values) = 0;
};

struct Call {
  Runtime &runtime;
  Machine &machine;
  std::string name;   ///< Unqualified, such as "size" or "operator=="; a conversion is "operator".
  std::string scope;  ///< The outermost namespace.
  bool isMethod = false;
  std::vector<Argument> arguments;  ///< A method's object comes first.
  /// Where it is a reference, an Address that the model gives is the place referred to.
  const Type *result = nullptr;
  std::vector<const Type *> templateTypes;
  std::vector<int64_t> templateConstants;

  size_t size() const { return arguments.size(); }
  const Value &operator[](size_t index) const;
  const Type &type(size_t index) const;
  bool has(size_t index, Type::Kind kind) const {
    return index < size() && type(index).kind == kind;
  }
  /// The position of the first parameter with one of these names, unless it is an empty optional.
  std::optional<size_t> find(std::initializer_list<std::string_view> names) const;
  /// The same, but it declines the call if there is none.
  size_t require(std::initializer_list<std::string_view> names) const;
  [[noreturn]] void decline() const;

  // These look through an optional, and throw NotKnown where the value is something else.
  Value plain(size_t index) const;
  template <class T>
  T get(size_t index) const {
    const Value value = plain(index);
    if (!value.as<T>()) throw NotKnown{value.unknown()};
    return *value.as<T>();
  }
  int64_t integer(size_t index) const;
  double real(size_t index) const;
  std::string text(size_t index) const;
  /// A single integer counts as a list of one.
  std::vector<int64_t> integers(size_t index) const;
  /// An undefined tensor raises.
  Tensor tensor(size_t index) const;
  int64_t integerOr(std::string_view name, int64_t fallback) const;
  /// Stores through a pointer argument.
  void output(size_t index, const Value &value) const;
};

using Model = std::function<Value(Call &)>;

class ModelTable {
 public:
  struct Entry {
    std::string_view names;  ///< Separated by spaces.
    Model model;
  };
  ModelTable(std::initializer_list<Entry> entries);
  std::optional<Value> apply(Call &call) const;

 private:
  std::map<std::string_view, Model> models_;
};

/// Each gives nothing for a function that is not its business.
std::optional<Value> callModel(Call &call);
std::optional<Value> callStandard(Call &call);
std::optional<Value> callContainer(Call &call);
std::optional<Value> callMap(Call &call);
std::optional<Value> callString(Call &call);
std::optional<Value> callPython(Call &call);
std::optional<Value> callCuda(Call &call);
std::optional<Value> callGraph(Call &call);
std::optional<Value> callVendorLibrary(Call &call);
std::optional<Value> callDispatcher(Call &call);
std::optional<Value> callDriver(Call &call);
std::optional<Value> callTorch(Call &call);
std::optional<Value> callTensorFactory(Call &call);
std::optional<Value> callTensorView(Call &call);
std::optional<Value> callTensorIndex(Call &call);
std::optional<Value> callTensorOperator(Call &call);
std::optional<Value> callModule(Call &call);

/// The object of a library class `call.result` that a constructor makes of the call's arguments.
Value construct(Call &call);
Value constructPython(Call &call);
/// What an implicit conversion between library types or numbers gives.
Value convert(Call &call, const Value &value, const Type &from, const Type &to);
Value convertToMap(Call &call, const Value &value, const Type &from, const Type &to);
/// The pair that a map holds for each key.
const Type &entryType(const Type &map);
/// The value of `T()`.
Value defaultValue(const Type &type);
/// Applies the effects that a function with no model may have, and gives its unknown result.
Value callUnknown(Call &call, const Unknown &result);
/// As a stream would print it.
std::string toText(const Value &value, const Type &type);

}  // namespace cutriage::host
