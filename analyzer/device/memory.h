// The device's memory. Only what a thread touches takes room, so large tensors cost nothing.
#pragma once

#include <array>
#include <cstring>
#include <deque>
#include <map>
#include <memory>
#include <set>

#include "analyzer/device/code.h"
#include "llvm/ADT/DenseMap.h"

namespace cutriage::device {

using ObjectId = uint32_t;

/// An address holds its object in its high bits, so an overrun never lands in a neighbour.
constexpr unsigned kObjectShift = 44;
constexpr int64_t kObjectBias = int64_t{1} << (kObjectShift - 1);
/// Objects also start this far apart in the low 32 bits, which are all that PTX keeps of a shared
/// address.
constexpr unsigned kWindowShift = 20;
/// A descriptor of `wgmma` keeps only so much of a shared address.
constexpr int64_t kWindowBytes = 1 << 18;
inline uint64_t addressOf(ObjectId id, int64_t offset) {
  return (uint64_t{id} << kObjectShift) + (uint64_t{id} << kWindowShift) + kObjectBias + offset;
}
inline ObjectId objectOf(uint64_t address) { return address >> kObjectShift; }
inline int64_t offsetOf(uint64_t address) {
  return static_cast<int64_t>(address - addressOf(objectOf(address), 0));
}
inline ObjectId objectOfBuffer(BufferId buffer) { return buffer + 1; }

/// The taint with which memory that nothing has written is read.
constexpr Taint kUnwritten = UINT32_MAX;

/// What an object holds where no thread has written.
class Contents {
 public:
  explicit Contents(Taint taint = kUnknown) : taint_(taint) {}
  static Contents repeated(std::vector<uint8_t> pattern);
  /// Unknown unless the file has at least `size` bytes.
  static Contents ofFile(const std::string &path, uint64_t size);

  Taint taint() const { return taint_; }
  Value read(uint64_t offset, unsigned size) const {
    if (taint_ != kExact) return {.taint = taint_};
    uint64_t bits = 0;
    if (size == 4 && offset + 4 <= period_) {
      std::memcpy(&bits, data_ + offset, 4);
      return {bits};
    }
    for (unsigned i = 0; i < size; ++i) bits |= uint64_t{data_[(offset + i) % period_]} << 8 * i;
    return {bits};
  }

 private:
  Taint taint_;
  std::shared_ptr<const void> owner_;
  const uint8_t *data_ = nullptr;
  uint64_t period_ = 0;
};

/// Who touched a cell, and when. The clock ticks at each block, barrier and warp operation.
struct Stamp {
  uint32_t clock = 0;
  uint16_t thread = 0;
  SiteId site = 0;
};

/// One, two or four bytes.
struct Cell {
  uint32_t bits = 0;
  Taint taint = kExact;
  uint32_t flow = 0;
  Stamp write, read, otherRead;
};

struct Object {
  static constexpr uint64_t kUnknownSize = kObjectBias;

  std::string name;
  MemorySpace space = MemorySpace::Null;
  uint64_t size = 0;
  unsigned elementBytes = 0;  ///< 0: that of the access.
  unsigned cellShift = 2;
  uint64_t threadStride = 0;  ///< A local variable has a copy for each thread.
  std::optional<BufferId> buffer;
  bool isVariable = false;
  bool readOnlyInput = false;
  bool watched = false;            ///< The running launch may write it.
  std::vector<ObjectId> pointees;  ///< Of a struct parameter.

  Contents contents;
  uint32_t validFrom = 1;  ///< Cells written earlier count as not written.

  /// Holds `bytes` in one array, which is quicker than pages.
  void makeDense(uint64_t bytes) { dense_.resize((bytes >> cellShift) + 2); }
  bool untouched() const { return dense_.empty() && pages_.empty(); }
  Cell &cell(uint64_t index) { return dense_.empty() ? pagedCell(index) : dense_[index]; }
  const Cell *findCell(uint64_t index) const;
  /// The cells that were ever written, in their order.
  std::vector<uint64_t> writtenCells() const;

  Value read(uint64_t offset, unsigned size) const;
  /// Leaves the stamp on each cell.
  void write(uint64_t offset, unsigned size, Value value, Stamp stamp);
  void replace(Contents whole);
  Element elementAt(int64_t offset, unsigned accessSize) const;
  /// Of a shared or local array, whose copy for the thread begins at `start`.
  std::optional<Gap> gapAround(const Element &element, uint64_t start) const;

 private:
  static constexpr uint64_t kPageCells = 32;
  Cell &pagedCell(uint64_t index);
  /// False if there is no such page.
  bool turnTo(uint64_t page) const;

  std::vector<Cell> dense_;
  llvm::DenseMap<uint64_t, uint32_t> pageIndex_;
  std::deque<std::array<Cell, kPageCells>> pages_;
  /// One access asks for its page several times, and the next one mostly for the same.
  mutable struct {
    uint64_t page = UINT64_MAX;
    uint32_t place = 0;
  } last_;
};

/// A copy is a snapshot.
struct Memory {
  std::vector<Object> objects;  ///< Null, then the program's buffers, then variables.
  std::map<std::string, ObjectId> variables;
  /// Those whose address lies in memory, so that a kernel can reach them with no argument.
  std::set<ObjectId> pointees;
  uint32_t clock = 1;

  explicit Memory(const DeviceProgram &program);
  /// The object of a __device__ or __constant__ variable, made on first use.
  ObjectId variable(const llvm::GlobalVariable &global);
  /// For eight bytes that are put in global memory, and may be an address.
  void noteStored(uint64_t bits);
  /// Makes the whole object unknown.
  void smudge(Object &object);

 private:
  bool whole_;
};

Value valueOf(const KernelArgument::Field &field);

/// The variable's name in the source.
std::string sourceNameOf(const llvm::GlobalVariable &global);

}  // namespace cutriage::device
