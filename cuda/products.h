// A matrix product as cuBLAS describes it, and which ones it refuses. The CPU runner's shim
// compiles it too, so it is C++17.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>

namespace cutriage::cuda::blas {

/// Values of cudaDataType.
enum Type : int {
  Float = 0,
  Double = 1,
  Half = 2,
  Int8 = 3,
  Int32 = 10,
  BFloat16 = 14,
  Float8E4M3 = 28,
  Float8E5M2 = 29,
};

/// Values of cublasStatus_t.
enum Status : int { InvalidValue = 7, NotSupported = 15 };

/// 0 for a type that is not modelled.
constexpr int bytesOf(int type) {
  switch (type) {
    case Double:
      return 8;
    case Float:
    case Int32:
      return 4;
    case Half:
    case BFloat16:
      return 2;
    case Int8:
    case Float8E4M3:
    case Float8E5M2:
      return 1;
    default:
      return 0;
  }
}

constexpr bool isFloat8(int type) { return type == Float8E4M3 || type == Float8E5M2; }

/// That of alpha and beta. The older overloads take a cudaDataType for the cublasComputeType_t.
constexpr int scalarTypeOf(int compute) {
  if (compute == 64 || compute == 65 || compute == Half) return Half;
  if (compute == 70 || compute == 71 || compute == 79 || compute == Double) return Double;
  if (compute == 72 || compute == 73 || compute == Int32) return Int32;
  return Float;
}

struct Matrix {
  int64_t address = 0;
  int type = Float;
  int64_t rows = 0, columns = 0;  ///< As it is stored.
  int64_t leading = 0, stride = 0;
  bool isRowMajor = false, transposed = false;

  int64_t usedRows() const { return transposed ? columns : rows; }
  int64_t usedColumns() const { return transposed ? rows : columns; }
  /// How many elements lie side by side.
  int64_t run() const { return isRowMajor ? columns : rows; }

  /// The bytes from its first element to the end of the last, of one in a batch. It saturates.
  int64_t span() const {
    if (rows == 0 || columns == 0) return 0;
    const long double lines = isRowMajor ? rows : columns;
    return static_cast<int64_t>(
        std::min<long double>(((lines - 1) * leading + run()) * bytesOf(type), INT64_MAX / 4));
  }

  std::string describe(const char *name) const {
    return std::string(name) + " (" + std::to_string(rows) + " x " + std::to_string(columns) +
           (isRowMajor ? ", row-major" : ", column-major") + ", leading dimension " +
           std::to_string(leading) + ")";
  }
};

/// D = activation(alpha * scales * A * B + beta * C + bias), `count` times.
struct Product {
  Matrix a, b, c, d, bias;  ///< Without a bias, its address is 0.
  int64_t count = 1;
  bool isListed = false;  ///< Each address is that of a table of `count` pointers on the device.
  int64_t alpha = 0, beta = 0;  ///< Addresses.
  int scalarType = Float;
  bool scalarsOnDevice = false;
  int64_t scales[2] = {};  ///< Addresses of floats on the device, or 0.
  bool appliesRelu = false, appliesGelu = false;
  int64_t stream = 0;
};

inline int biasTypeOf(const Product &product) {
  if (product.d.type == Int8) return product.scalarType;
  const bool widens = isFloat8(product.a.type) && bytesOf(product.d.type) != 2;
  if (!widens) return product.d.type;
  return product.c.type == Half ? Half : BFloat16;
}

struct Refusal {
  Status status;
  bool isOfType;  ///< Or else of sizes.
  std::string reason;
};

inline std::optional<Refusal> refusalOf(const Product &product) {
  const Matrix &a = product.a, &b = product.b, &c = product.c, &d = product.d;
  if (std::min({product.count, a.rows, a.columns, b.rows, b.columns}) < 0)
    return Refusal{InvalidValue, false, "a size is negative"};
  for (const auto &[matrix, name] : {std::pair(&a, "A"), {&b, "B"}, {&c, "C"}, {&d, "D"}})
    if (matrix->leading < std::max<int64_t>(1, matrix->run()))
      return Refusal{InvalidValue, false,
                     matrix->describe(name) + " needs a leading dimension of at least " +
                         std::to_string(std::max<int64_t>(1, matrix->run()))};
  if (a.usedColumns() != b.usedRows() || a.usedRows() != d.rows || b.usedColumns() != d.columns ||
      c.rows != d.rows || c.columns != d.columns) {
    const auto sizes = [](const Matrix &matrix) {
      return std::to_string(matrix.usedRows()) + " x " + std::to_string(matrix.usedColumns());
    };
    return Refusal{InvalidValue, false,
                   "the sizes do not fit: " + sizes(a) + " times " + sizes(b) + ", plus " +
                       sizes(c) + ", into " + sizes(d)};
  }
  if (a.type != b.type && !(isFloat8(a.type) && isFloat8(b.type)))
    return Refusal{NotSupported, true, "A and B have different element types"};
  return std::nullopt;
}

/// cuBLASLt takes more pairs of types than the functions before it.
inline std::optional<Refusal> refusalOfGemm(const Product &product) {
  if (std::optional<Refusal> refusal = refusalOf(product)) return refusal;
  const int in = product.a.type, out = product.c.type, compute = product.scalarType;
  const bool fits = compute == Float   ? in != Double && (out == Float || (out == in && in != Int8))
                    : compute == Int32 ? in == Int8 && out == Int32
                                       : in == compute && out == compute;
  if (fits || isFloat8(in)) return std::nullopt;
  return Refusal{NotSupported, true,
                 "the types of A, of C and of the computation do not go together"};
}

}  // namespace cutriage::cuda::blas
