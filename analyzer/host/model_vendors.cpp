// cuBLAS, cuDNN and their kin. The operands of a matrix product are held to their buffers.
#include "analyzer/host/library.h"
#include "cuda/blas.h"

namespace cutriage::host {

namespace {

namespace blas = cuda::blas;

DType dtypeOfMatrix(const blas::Matrix &matrix) {
  switch (matrix.type) {
    case blas::Float:
      return DType::Float;
    case blas::Double:
      return DType::Double;
    case blas::Half:
      return DType::Half;
    case blas::BFloat16:
      return DType::BFloat16;
    default:
      return DType::Unknown;
  }
}

class LintedBlasCall : public cuda::BlasCaller {
 public:
  explicit LintedBlasCall(Call &call) : call_(call), runtime_(call.runtime) {}

  int64_t word() override { return numberOf(call_[next_++]); }
  int integer() override { return static_cast<int>(word()); }
  void skip() override { ++next_; }

  int64_t read(int64_t address, int bytes) override {
    return numberOf(runtime_.load(placeOf(address), typeOfSize(bytes)));
  }

  void write(int64_t address, int bytes, int64_t value) override {
    runtime_.store(placeOf(address), value, typeOfSize(bytes));
  }

  void refused(const blas::Refusal &refusal) override {
    runtime_.report(
        {.kind = refusal.isOfType ? HostFault::Kind::MatrixType : HostFault::Kind::MatrixLayout,
         .detail = call_.name + " fails and does nothing: " + refusal.reason,
         .numbers = {{"status", refusal.status}}});
    runtime_.failInLibrary();
  }

  [[noreturn]] void giveUp(const std::string &what) override { throw NotKnown{{what}}; }

  void multiply(const blas::Product &product) override {
    for (const int64_t scalar : {product.alpha, product.beta})
      if (const Value place = placeOf(scalar); place.as<Address>() && !product.scalarsOnDevice)
        runtime_.checkHostAccess(*place.as<Address>(), 0, false);
    checkScalarType(product);
    std::vector<ObjectPtr> reads, writes;
    use(product, product.a, "A", reads);
    use(product, product.b, "B", reads);
    if (product.c.address != product.d.address && !isZero(product, product.beta))
      use(product, product.c, "C", reads);
    if (product.bias.address != 0) use(product, product.bias, "the bias", reads);
    use(product, product.d, "the result", writes);
    for (const int64_t scalar : {product.alpha, product.beta, product.scales[0], product.scales[1]})
      if (const Value place = placeOf(scalar);
          place.as<Address>() && place.as<Address>()->object->memory.space != Buffer::Space::Host)
        reads.push_back(place.as<Address>()->object);
    runtime_.library(call_.name, reads, writes, runtime_.streamOf(product.stream));
    runtime_.facts.libraryUses.push_back({call_.name, runtime_.here(), true});
  }

 private:
  static Type typeOfSize(int bytes) {
    return bytes == 8 ? pointerType() : Type{.kind = Type::Kind::Int, .size = 4, .isSigned = true};
  }

  int64_t numberOf(const Value &value) {
    if (const Address *address = value.as<Address>()) return runtime_.addressAsInteger(*address);
    if (!value.as<Int>()) throw NotKnown{value.unknown()};
    return runtime_.use(*value.as<Int>());
  }

  Value placeOf(int64_t address) { return runtime_.integerAsAddress({address}); }

  /// What is not known counts as zero, so that nothing rests on a matrix that may not be read.
  bool isZero(const blas::Product &product, int64_t scalar) {
    const Value place = placeOf(scalar);
    if (!place.as<Address>()) return true;
    const Value value = peek(*place.as<Address>(), {.kind = Type::Kind::Float,
                                                    .size = blas::bytesOf(product.scalarType)});
    return !value.as<double>() || *value.as<double>() == 0;
  }

  /// The library reads alpha's bytes as its own type, whatever the variable's is.
  void checkScalarType(const blas::Product &product) {
    const Value place = placeOf(product.alpha);
    const Address *alpha = place.as<Address>();
    if (!alpha || alpha->object->allocated) return;
    const auto cell = alpha->object->cells.find(alpha->offset);
    const int wanted = blas::bytesOf(product.scalarType);
    if (cell == alpha->object->cells.end() || cell->second.size == wanted) return;
    runtime_.report({.kind = HostFault::Kind::MatrixType,
                     .detail = call_.name + " reads alpha as " + std::to_string(wanted) +
                               " bytes, which its compute type asks for, but " +
                               nameOf(*alpha->object) + " has " +
                               std::to_string(cell->second.size)});
  }

  void use(const blas::Product &product, const blas::Matrix &matrix, const char *name,
           std::vector<ObjectPtr> &objects) {
    const Value place = placeOf(matrix.address);
    const Address *start = place.as<Address>();
    if (!start) return runtime_.gap(call_.name + " is given " + name + " in no known buffer");
    if (!isOnDevice(*start, name)) return;
    if (!product.isListed) {
      const int64_t last = std::max<int64_t>(matrix.stride, 0) * (product.count - 1);
      checkExtent(matrix, name, *start, last * blas::bytesOf(matrix.type) + matrix.span());
      return objects.push_back(start->object);
    }
    for (int64_t i = 0; i < product.count; ++i) {
      const Value entry = peek(*start + i * pointerType().size, pointerType());
      const Value item = entry.as<Int>() ? placeOf(entry.as<Int>()->value) : entry;
      if (!item.as<Address>())
        return runtime_.gap(call_.name + " finds " + name + " through a table that is not known");
      if (!isOnDevice(*item.as<Address>(), name)) return;
      checkExtent(matrix, name, *item.as<Address>(), matrix.span());
      if (objects.empty() || objects.back() != item.as<Address>()->object)
        objects.push_back(item.as<Address>()->object);
    }
  }

  bool isOnDevice(const Address &address, const char *name) {
    if (address.object->memory.space != Buffer::Space::Host) return true;
    runtime_.report({.kind = HostFault::Kind::WrongMemorySpace,
                     .detail = call_.name + " is given " + nameOf(*address.object) + " for " +
                               name + ", which is in host memory"});
    return false;
  }

  void checkExtent(const blas::Matrix &matrix, const char *name, const Address &start,
                   int64_t bytes) {
    const Buffer &memory = start.object->memory;
    const DType told = dtypeOfMatrix(matrix);
    const bool overruns =
        memory.size && (start.offset < 0 || start.offset + bytes > int64_t(*memory.size));
    // Memory of one type may serve as a workspace of another, if it is large enough.
    if (told != DType::Unknown && memory.dtype >= DType::Half && memory.dtype != told &&
        (overruns || memory.given))
      return runtime_.report({.kind = HostFault::Kind::MatrixType,
                              .detail = call_.name + " takes " + name + " as " + dtypeName(told) +
                                        ", but " + nameOf(*start.object) + " is " +
                                        dtypeName(memory.dtype),
                              .certain = overruns});
    if (!overruns) return;
    runtime_.report(
        {.kind = HostFault::Kind::MatrixOutOfBounds,
         .detail = "for " + call_.name + ", " + matrix.describe(name) + " takes " +
                   std::to_string(bytes) + " bytes at offset " + std::to_string(start.offset) +
                   " of " + nameOf(*start.object) + ", which has " + std::to_string(*memory.size),
         .numbers = {{"bytes", bytes}, {"offset", start.offset}, {"size", *memory.size}}});
  }

  Call &call_;
  Runtime &runtime_;
  size_t next_ = 0;
};

/// Any other call reads its const pointers and may write the others.
Value callByPointers(Call &call) {
  Runtime &runtime = call.runtime;
  const int64_t handle = call.size() && call[0].as<Int>() ? call[0].as<Int>()->value : 0;
  if (call.name.find("Create") != std::string::npos) {
    call.output(0, runtime.newHandle());
    return 0;
  }
  if (call.name.find("SetStream") != std::string::npos) {
    runtime.libraryStreams[handle] = runtime.streamOf(call[1]);
    return 0;
  }
  std::vector<ObjectPtr> reads, writes;
  for (const Argument &argument : call.arguments) {
    if (argument.type->kind != Type::Kind::Pointer) continue;
    const bool mayWrite = !argument.type->element().isConst;
    for (const ObjectPtr &object : reachableFrom(argument.value)) {
      if (object->memory.space != Buffer::Space::Host)
        (mayWrite ? writes : reads).push_back(object);
      else if (mayWrite)
        forget(*object);
    }
  }
  if (!writes.empty()) {
    const std::optional<size_t> given = call.find({"stream"});
    runtime.library(call.name, reads, writes,
                    given ? runtime.streamOf(call[*given])
                    : call.name.starts_with("cublas")
                        ? runtime.streamOf(runtime.blas->streamOf(handle))
                        : runtime.libraryStreams[handle]);
    runtime.facts.libraryUses.push_back({call.name, runtime.here(), true});
  }
  return call.result->kind == Type::Kind::Int ? Value(0) : Unknown{"the result of " + call.name};
}

}  // namespace

std::optional<Value> callVendorLibrary(Call &call) {
  Runtime &runtime = call.runtime;
  if (call.name == "getCurrentCUDABlasHandle" || call.name == "getCurrentCUDABlasLtHandle")
    return runtime.blas->handleOfTorch(firstStreamHandle + runtime.currentStream);
  if (call.isMethod || !call.scope.empty()) return std::nullopt;
  if (call.name.starts_with("cublas")) {
    try {
      LintedBlasCall caller(call);
      if (const std::optional<int> status = runtime.blas->call(call.name, caller)) return *status;
    } catch (const NotKnown &missing) {
      runtime.gap(call.name + " is not checked, because of " + missing.value.reason);
    }
  }
  for (const char *prefix : {"cublas", "cudnn", "curand", "cufft", "cusparse", "cusolver"})
    if (call.name.starts_with(prefix)) return callByPointers(call);
  return std::nullopt;
}

}  // namespace cutriage::host
