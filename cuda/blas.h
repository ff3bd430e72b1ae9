// What the calls of cuBLAS and cuBLASLt ask for, for lint's host evaluation and the CPU runner.
// It needs no header of theirs. The runner's shim compiles it too, so it is C++17.
#pragma once

#include <map>
#include <string_view>

#include "cuda/products.h"

/// F(name, the method of Blas that serves it)
#define CUTRIAGE_BLAS_FUNCTIONS(F)                                             \
  F(cublasSgemm_v2, gemm(blas::Float, 0))                                      \
  F(cublasDgemm_v2, gemm(blas::Double, 0))                                     \
  F(cublasHgemm, gemm(blas::Half, 0))                                          \
  F(cublasSgemmBatched, gemm(blas::Float, Listed))                             \
  F(cublasDgemmBatched, gemm(blas::Double, Listed))                            \
  F(cublasHgemmBatched, gemm(blas::Half, Listed))                              \
  F(cublasSgemmStridedBatched, gemm(blas::Float, Strided))                     \
  F(cublasDgemmStridedBatched, gemm(blas::Double, Strided))                    \
  F(cublasHgemmStridedBatched, gemm(blas::Half, Strided))                      \
  F(cublasSgemmEx, gemm(blas::Float, Typed))                                   \
  F(cublasGemmEx, gemm(blas::Float, Typed | Computes))                         \
  F(cublasGemmBatchedEx, gemm(blas::Float, Typed | Computes | Listed))         \
  F(cublasGemmStridedBatchedEx, gemm(blas::Float, Typed | Computes | Strided)) \
  F(cublasSgemv_v2, gemv(blas::Float))                                         \
  F(cublasDgemv_v2, gemv(blas::Double))                                        \
  F(cublasCreate_v2, create())                                                 \
  F(cublasSetStream_v2, setStream())                                           \
  F(cublasGetStream_v2, getStream())                                           \
  F(cublasSetPointerMode_v2, setPointerMode())                                 \
  F(cublasGetMathMode, getMathMode())                                          \
  F(cublasSetMathMode, accept())                                               \
  F(cublasSetWorkspace_v2, accept())                                           \
  F(cublasDestroy_v2, accept())                                                \
  F(cublasLtCreate, create())                                                  \
  F(cublasLtDestroy, accept())                                                 \
  F(cublasLtMatrixLayoutCreate, describeLayout(newHandle()))                   \
  F(cublasLtMatrixLayoutInit, describeLayout(caller_->word()))                 \
  F(cublasLtMatrixLayoutInit_internal, describeLayout(sizedHandle()))          \
  F(cublasLtMatrixLayoutSetAttribute, setLayoutAttribute())                    \
  F(cublasLtMatrixLayoutDestroy, accept())                                     \
  F(cublasLtMatmulDescCreate, describeOperation(newHandle()))                  \
  F(cublasLtMatmulDescInit, describeOperation(caller_->word()))                \
  F(cublasLtMatmulDescInit_internal, describeOperation(sizedHandle()))         \
  F(cublasLtMatmulDescSetAttribute, setOperationAttribute())                   \
  F(cublasLtMatmulDescDestroy, accept())                                       \
  F(cublasLtMatmulPreferenceCreate, create())                                  \
  F(cublasLtMatmulPreferenceInit, accept())                                    \
  F(cublasLtMatmulPreferenceInit_internal, accept())                           \
  F(cublasLtMatmulPreferenceSetAttribute, accept())                            \
  F(cublasLtMatmulPreferenceDestroy, accept())                                 \
  F(cublasLtMatmulAlgoGetHeuristic, chooseAlgorithm())                         \
  F(cublasLtMatmul, matmul())

namespace cutriage::cuda {

/// One call, as an engine sees it. Addresses, streams and handles are numbers.
class BlasCaller {
 public:
  virtual ~BlasCaller() = default;
  /// The next argument, which is a pointer or has 64 bits.
  virtual int64_t word() = 0;
  virtual int integer() = 0;
  /// Passes over an argument that changes no result.
  virtual void skip() = 0;
  /// Of host memory, with 4 or 8 bytes.
  virtual int64_t read(int64_t address, int bytes) = 0;
  virtual void write(int64_t address, int bytes, int64_t value) = 0;
  virtual void multiply(const blas::Product &product) = 0;
  virtual void refused(const blas::Refusal &refusal) = 0;
  /// The call is valid, but it is not modelled.
  [[noreturn]] virtual void giveUp(const std::string &what) = 0;
};

/// Holds the handles and descriptors. Each call gives a cublasStatus_t.
class Blas {
 public:
  /// Nothing for a function that is not in the list.
  std::optional<int> call(std::string_view name, BlasCaller &caller) {
    caller_ = &caller;
#define CUTRIAGE_SERVE(function, method) \
  if (name == #function) return method;
    CUTRIAGE_BLAS_FUNCTIONS(CUTRIAGE_SERVE)
#undef CUTRIAGE_SERVE
    return std::nullopt;
  }

  /// The one that PyTorch keeps, which it sets to its current stream whenever it hands it out.
  int64_t handleOfTorch(int64_t stream) {
    handles_[kTorchHandle].stream = stream;
    return kTorchHandle;
  }

  int64_t streamOf(int64_t handle) { return handles_[handle].stream; }

 private:
  enum Form { Typed = 1, Computes = 2, Listed = 4, Strided = 8 };
  static constexpr int64_t kTorchHandle = 0x300000;

  struct Handle {
    int64_t stream = 0;
    bool scalarsOnDevice = false;
  };
  struct Layout {
    blas::Matrix matrix;
    int64_t count = 1;
  };
  struct Operation {
    blas::Product product;
    std::optional<int> biasType;
    int64_t epilogue = 1;
  };

  static int accept() { return 0; }

  int create() {
    caller_->write(caller_->word(), 8, ++last_);
    return 0;
  }

  int64_t newHandle() {
    create();
    return last_;
  }

  /// The address of a descriptor that the caller holds, before its size.
  int64_t sizedHandle() {
    const int64_t handle = caller_->word();
    caller_->skip();
    return handle;
  }

  int getStream() {
    const int64_t stream = streamOf(caller_->word());
    caller_->write(caller_->word(), 8, stream);
    return 0;
  }

  int setStream() {
    Handle &handle = handles_[caller_->word()];
    handle.stream = caller_->word();
    return 0;
  }

  int setPointerMode() {
    Handle &handle = handles_[caller_->word()];
    handle.scalarsOnDevice = caller_->integer() != 0;
    return 0;
  }

  int getMathMode() {
    caller_->skip();
    caller_->write(caller_->word(), 4, 0);
    return 0;
  }

  blas::Product productOfHandle(int type) {
    const Handle &handle = handles_[caller_->word()];
    blas::Product product;
    product.stream = handle.stream;
    product.scalarsOnDevice = handle.scalarsOnDevice;
    product.scalarType = type;
    return product;
  }

  /// The rows and columns are those after the transposition.
  void readMatrix(blas::Matrix &matrix, int type, int form, int rows, int columns) {
    matrix.address = caller_->word();
    matrix.type = (form & Typed) != 0 ? caller_->integer() : type;
    matrix.rows = matrix.transposed ? columns : rows;
    matrix.columns = matrix.transposed ? rows : columns;
    matrix.leading = caller_->integer();
    if ((form & Strided) != 0) matrix.stride = caller_->word();
  }

  int gemm(int type, int form) {
    blas::Product product = productOfHandle(type);
    product.a.transposed = caller_->integer() != 0;
    product.b.transposed = caller_->integer() != 0;
    const int m = caller_->integer(), n = caller_->integer(), k = caller_->integer();
    product.alpha = caller_->word();
    readMatrix(product.a, type, form, m, k);
    readMatrix(product.b, type, form, k, n);
    product.beta = caller_->word();
    readMatrix(product.c, type, form, m, n);
    product.d = product.c;
    product.isListed = (form & Listed) != 0;
    if ((form & (Listed | Strided)) != 0) product.count = caller_->integer();
    if ((form & Computes) != 0) product.scalarType = blas::scalarTypeOf(caller_->integer());
    return run(product, blas::refusalOfGemm(product));
  }

  int gemv(int type) {
    blas::Product product = productOfHandle(type);
    const bool transposed = caller_->integer() != 0;
    const int m = caller_->integer(), n = caller_->integer();
    product.alpha = caller_->word();
    readMatrix(product.a, type, 0, m, n);
    product.a.transposed = transposed;
    readMatrix(product.b, type, 0, product.a.usedColumns(), 1);
    product.beta = caller_->word();
    readMatrix(product.c, type, 0, product.a.usedRows(), 1);
    if (product.b.leading < 0 || product.c.leading < 0) caller_->giveUp("a negative increment");
    // A vector's increment is then its leading dimension.
    product.b.isRowMajor = product.c.isRowMajor = true;
    product.d = product.c;
    return run(product, blas::refusalOf(product));
  }

  int run(const blas::Product &product, const std::optional<blas::Refusal> &refusal) {
    for (const blas::Matrix *matrix : {&product.a, &product.b, &product.c, &product.d})
      if (blas::bytesOf(matrix->type) == 0) caller_->giveUp("this element type");
    if (refusal) {
      caller_->refused(*refusal);
      return refusal->status;
    }
    if (product.count > 0 && product.d.rows > 0 && product.d.columns > 0)
      caller_->multiply(product);
    return 0;
  }

  int describeLayout(int64_t handle) {
    blas::Matrix &matrix = (layouts_[handle] = {}).matrix;
    matrix.type = caller_->integer();
    matrix.rows = caller_->word();
    matrix.columns = caller_->word();
    matrix.leading = caller_->word();
    return 0;
  }

  int describeOperation(int64_t handle) {
    caller_->skip();
    (operations_[handle] = {}).product.scalarType = caller_->integer();
    return 0;
  }

  template <class Descriptor>
  Descriptor &next(std::map<int64_t, Descriptor> &descriptors) {
    const auto found = descriptors.find(caller_->word());
    if (found == descriptors.end())
      caller_->giveUp("a descriptor that no Create or Init function made");
    return found->second;
  }

  /// The library refuses a value of another size than the attribute has.
  template <class Field>
  int set(Field &field, int bytes) {
    const int64_t address = caller_->word(), given = caller_->word();
    if (given != bytes) {
      caller_->refused({blas::InvalidValue, true,
                        "the attribute has " + std::to_string(bytes) + " bytes, and is given " +
                            std::to_string(given)});
      return blas::InvalidValue;
    }
    field = static_cast<Field>(caller_->read(address, bytes));
    return 0;
  }

  int setLayoutAttribute() {
    Layout &layout = next(layouts_);
    switch (const int attribute = caller_->integer()) {
      case 0:
        return set(layout.matrix.type, 4);
      case 1: {
        int order = layout.matrix.isRowMajor;
        const int status = set(order, 4);
        if (order > 1) caller_->giveUp("a tiled order");
        layout.matrix.isRowMajor = order == 1;
        return status;
      }
      case 2:
        return set(layout.matrix.rows, 8);
      case 3:
        return set(layout.matrix.columns, 8);
      case 4:
        return set(layout.matrix.leading, 8);
      case 5:
        return set(layout.count, 4);
      case 6:
        return set(layout.matrix.stride, 8);
      default:
        caller_->giveUp("attribute " + std::to_string(attribute));
    }
  }

  int setOperationAttribute() {
    Operation &operation = next(operations_);
    blas::Product &product = operation.product;
    switch (const int attribute = caller_->integer()) {
      // The compute type, the number of multiprocessors, and fast accumulation.
      case 0:
      case 15:
      case 25:
        return 0;
      case 1:
        return set(product.scalarType, 4);
      case 2: {
        int mode = product.scalarsOnDevice;
        const int status = set(mode, 4);
        if (mode > 1) caller_->giveUp("a vector of scales");
        product.scalarsOnDevice = mode == 1;
        return status;
      }
      case 3:
        return set(product.a.transposed, 4);
      case 4:
        return set(product.b.transposed, 4);
      case 7:
        return set(operation.epilogue, 4);
      case 8:
        return set(product.bias.address, 8);
      case 10:
        return set(product.bias.stride, 8);
      case 17:
        return set(product.scales[0], 8);
      case 18:
        return set(product.scales[1], 8);
      case 26:
        return set(operation.biasType.emplace(), 4);
      default:
        caller_->giveUp("attribute " + std::to_string(attribute));
    }
  }

  int chooseAlgorithm() {
    constexpr int kUnread = 7, kWorkspaceOffset = 64, kStateOffset = 72;
    for (int i = 0; i < kUnread; ++i) caller_->skip();
    if (caller_->integer() < 1) return blas::InvalidValue;
    const int64_t result = caller_->word();
    caller_->write(result + kWorkspaceOffset, 8, 0);
    caller_->write(result + kStateOffset, 4, 0);
    caller_->write(caller_->word(), 4, 1);
    return 0;
  }

  int64_t readLaidOut(blas::Matrix &matrix) {
    const int64_t address = caller_->word();
    const bool transposed = matrix.transposed;
    const Layout &layout = next(layouts_);
    matrix = layout.matrix;
    matrix.address = address;
    matrix.transposed = transposed;
    return layout.count;
  }

  int matmul() {
    constexpr int64_t kPlain = 1, kRelu = 2, kBias = 4, kGelu = 32;
    caller_->skip();
    const Operation &operation = next(operations_);
    blas::Product product = operation.product;
    product.alpha = caller_->word();
    const int64_t countOfA = readLaidOut(product.a), countOfB = readLaidOut(product.b);
    product.beta = caller_->word();
    readLaidOut(product.c);
    product.count = readLaidOut(product.d);
    if (countOfA != product.count || countOfB != product.count)
      caller_->giveUp("batches of different lengths");
    for (int i = 0; i < 3; ++i) caller_->skip();
    product.stream = caller_->word();

    if ((operation.epilogue & ~(kPlain | kRelu | kBias | kGelu)) != 0)
      caller_->giveUp("this epilogue");
    product.appliesRelu = (operation.epilogue & kRelu) != 0;
    product.appliesGelu = (operation.epilogue & kGelu) != 0;
    blas::Matrix &bias = product.bias;
    if ((operation.epilogue & kBias) == 0) bias.address = 0;
    // Whether the library takes that, and along which side the bias then lies, is not documented.
    if (bias.address != 0 && product.d.isRowMajor)
      caller_->giveUp("a bias with a row-major result");
    bias.type = operation.biasType.value_or(blas::biasTypeOf(product));
    bias.rows = bias.leading = product.d.rows;
    bias.columns = 1;
    if (bias.address != 0 && blas::bytesOf(bias.type) == 0) caller_->giveUp("this type of bias");
    return run(product, blas::refusalOf(product));
  }

  BlasCaller *caller_ = nullptr;
  int64_t last_ = kTorchHandle;
  std::map<int64_t, Handle> handles_;
  std::map<int64_t, Layout> layouts_;
  std::map<int64_t, Operation> operations_;
};

}  // namespace cutriage::cuda
