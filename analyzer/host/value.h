// The values and the memory of the host interpreter.
#pragma once

#include <concepts>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "analyzer/launch.h"

namespace clang {
class EnumDecl;
class FunctionDecl;
class ValueDecl;
class VarDecl;
}  // namespace clang

namespace cutriage::host {

/// A C++ type, reduced to what the interpreter and the library models tell apart.
struct Type {
  enum class Kind {
    Void,
    Bool,
    Int,  ///< Enumerations too.
    Float,
    Pointer,
    Array,
    Record,  ///< Laid out and interpreted field by field.
    // The rest are library classes. One value stands for the whole object.
    Tensor,
    Options,
    Device,    ///< Held as its DeviceType.
    DTypeTag,  ///< caffe2::TypeMeta, held as its ScalarType.
    Scalar,
    Stream,  ///< Held as its handle.
    Vector,
    Span,
    Optional,
    Tuple,
    Map,     ///< Sets too, and the iterators of both.
    String,  ///< Exceptions too, held as their message.
    Python,
    Function,
    Other,
  };
  Kind kind = Kind::Other;
  int64_t size = 0;
  bool isSigned = false;
  bool isConst = false;
  bool isReference = false;
  DType dtype = DType::Unknown;
  std::string name;                     ///< Of a class or an enumeration, without its scope.
  std::vector<const Type *> arguments;  ///< The pointee, the element, or the template's types.
  std::vector<int64_t> constants;       ///< The template's integers.
  const clang::FunctionDecl *function = nullptr;  ///< The template's function, as of TORCH_FN.
  int64_t secondOffset = 0;                       ///< Of a pair.
  const clang::EnumDecl *enumeration = nullptr;

  bool isScalar() const { return kind >= Kind::Bool && kind <= Kind::Pointer; }
  bool isAggregate() const { return kind == Kind::Array || kind == Kind::Record; }
  const Type &element() const { return *arguments.front(); }
};

const Type &int64Type();
const Type &doubleType();
const Type &pointerType();
const Type &tensorType();

struct Value;
struct Object;
struct Cell;
using Cells = std::map<int64_t, Cell>;  ///< By offset; they do not overlap.
using ObjectPtr = std::shared_ptr<Object>;

struct Unknown {
  std::string reason;  ///< A noun phrase, such as "the result of rand".
  int fault = -1;  ///< Set where it is garbage, as the runtime numbers the reads that gave some.
};

/// A clang::SourceLocation, or 0. It is cheap to keep, and a line is dear to find.
using Location = uint32_t;

/// An integer of any width, a null pointer, or a handle.
struct Int {
  int64_t value = 0;
  int overflow = -1;        ///< The first overflow that it stems from, as the runtime numbers them.
  Location computedAt = 0;  ///< The file's own arithmetic that gave it.
  Location heldAt = 0;      ///< The last declaration or assignment that it went through.
};

/// A pointer, a reference, or the place that an lvalue names.
struct Address {
  ObjectPtr object;
  int64_t offset = 0;
  std::shared_ptr<const TensorShape> tensor;  ///< The view whose data_ptr it came from.

  Address operator+(int64_t bytes) const { return {object, offset + bytes, tensor}; }
};

/// Gives its memory back to PyTorch's allocator when the last tensor that holds it goes.
struct Storage {
  ObjectPtr object;
  std::shared_ptr<const size_t> allocations;  ///< How many the program has made so far.
  bool layoutIsGuess = false;  ///< PyTorch's choice of a backend decides the strides.
  ~Storage();
};

struct TensorImpl {
  TensorShape shape;
  std::shared_ptr<Storage> storage;
  Location madeAt = 0;          ///< The call that gave it its shape.
  std::vector<Int> givenSizes;  ///< As that call listed them, if it did.

  const ObjectPtr &object() const { return storage->object; }
  bool onDevice() const;
  int64_t rank() const { return static_cast<int64_t>(shape.sizes.size()); }
  Address data() const;
};
using Tensor = std::shared_ptr<TensorImpl>;  ///< Null for an undefined tensor.

struct Options {
  std::optional<DType> dtype;
  std::optional<bool> onDevice;
  bool pinned = false;
  std::optional<int64_t> memoryFormat;
};

/// A vector, a span, or an optional, which has one item or none.
struct List {
  Address data;
  int64_t count = 0;
  const Type *element = nullptr;

  Address at(int64_t index) const { return data + index * element->size; }
};

struct Tuple {
  std::vector<Address> places;
  std::vector<const Type *> types;
};

struct Record {
  std::shared_ptr<const Cells> cells;
};

using Variables = std::map<const clang::ValueDecl *, Value>;

/// A function or a closure. The captured `this` is under the null key.
struct Function {
  const clang::FunctionDecl *declaration = nullptr;
  std::shared_ptr<const Variables> captures;
};

struct Map {
  using Key = std::variant<int64_t, std::string>;
  using Entries = std::map<Key, Address>;  ///< Each is the place of a pair, or of a set's key.
  std::shared_ptr<Entries> entries = std::make_shared<Entries>();
  std::optional<Key> position;  ///< Of an iterator that is not at the end.
};

struct PythonObject;
using Python = std::shared_ptr<PythonObject>;  ///< Null for a handle that holds nothing.

struct Value {
  using Data = std::variant<Unknown, Int, double, Address, std::string, Tensor, Options, List,
                            Tuple, Map, Record, Function, Python>;
  Data data;

  Value() = default;
  template <std::integral T>
  Value(T integer) : data(Int{static_cast<int64_t>(integer)}) {}
  template <class T>
    requires(!std::integral<T> && !std::same_as<T, Value> && std::constructible_from<Data, T>)
  Value(T held) : data(std::move(held)) {}
  // Out of line, since they are large and used everywhere.
  Value(const Value &);
  Value(Value &&) noexcept;
  Value &operator=(const Value &);
  Value &operator=(Value &&) noexcept;
  ~Value();

  template <class T>
  const T *as() const {
    return std::get_if<T>(&data);
  }
  /// Why nothing can be done with it.
  Unknown unknown() const;
};

struct Cell {
  int64_t size = 0;
  Value value;
};

struct PythonObject {
  enum class Role {
    Object,
    Attribute,  ///< An accessor of pybind11. Its items are the owner and the key.
    Item,       ///< Likewise.
    Method,     ///< Of that name. Its item is the owner.
    Keyword,    ///< A py::arg of that name. Its item is the default.
  };
  Role role = Role::Object;
  TaskValue::Kind kind = TaskValue::Kind::None;
  std::string name;  ///< For messages, such as "params[weight]".
  std::string className;
  std::string otherNames;  ///< As in TaskValue.
  Value value;             ///< Of a number, a string, a tensor, a dtype or a device.
  std::vector<Python> keys, items;
};

using Bytes = std::vector<uint8_t>;

/// A variable or an allocation, with what the host knows of its present contents.
struct Object {
  /// Its contents are those of the bytes that no cell covers.
  Buffer memory;
  Cells cells;
  std::optional<BufferId> buffer;  ///< Set once the device program mentions it.
  bool changedByHost = false;      ///< Since the device program last did.
  bool allocated = false;          ///< Not a variable.
  bool freed = false;
  std::optional<size_t> releasedAfter;      ///< How many allocations came before its tensor died.
  const clang::VarDecl *shadows = nullptr;  ///< The device variable whose host stand-in this is.
};

Address newVariable(int64_t size, std::string name = "");
/// A variable that holds `value`.
Address newVariable(const Value &value, const Type &type);
List newList(const std::vector<Value> &items, const Type &element);
List newIntegers(const std::vector<int64_t> &items);
std::vector<Value> itemsOf(const List &list);
Address newPair(const Value &first, const Value &second, const Type &pair);
Tuple membersOfPair(const Address &place, const Type &pair);
/// Of a string, or of an array that one was printed into.
std::optional<std::string> textOf(const Value &value);
std::optional<Map::Key> keyOf(const Value &value);

/// Reads and writes with no check of bounds or memory space.
Value peek(const Address &address, const Type &type);
void poke(const Address &address, const Value &value, const Type &type);
void fillMemory(const Address &to, int64_t size, const Bytes &pattern);
void copyMemory(const Address &to, const Address &from, int64_t size);
void forget(Object &object);

/// The bits of an integer or a floating-point number of that size.
std::optional<uint64_t> bitsOf(const Value &value, int64_t size);
/// All the bytes of a small object, if each is known or was never written.
std::optional<Bytes> knownBytes(const Object &object);
/// Cuts to the type's width, and extends by its sign.
int64_t wrap(int64_t value, const Type &type);
/// A number as another arithmetic type holds it; any other value as it is.
Value convertNumber(const Value &value, const Type &to);
/// The objects that a value points to or holds, at any depth.
std::vector<ObjectPtr> reachableFrom(const Value &value);

}  // namespace cutriage::host
