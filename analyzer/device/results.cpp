#include "analyzer/device/results.h"

#include <cmath>
#include <numbers>
#include <numeric>
#include <set>

#include "llvm/ADT/APFloat.h"
#include "llvm/ADT/STLExtras.h"

namespace cutriage::device {
namespace {

// Twice the loosest tolerance that harnesses use, as the GPU rounds otherwise than the machine.
constexpr double kTolerance = 2e-2;
// A long sum that happens to end near zero has the rounding error of its large neighbours.
constexpr double kRoundingOfLargest = 2e-4;
constexpr size_t kWitnessesOfFactor = 8, kWitnessesOfCopy = 32;
constexpr int64_t kMaxUnwrittenScan = 100'000;

double numberOf(Value value, DType dtype) {
  if (dtype == DType::Float) return cuda::numberFrom<float>(value.bits);
  const llvm::APInt bits(8 * elementBytes(dtype), value.bits, false, /*implicitTrunc=*/true);
  const llvm::fltSemantics *format = floatFormat(dtype);
  return format ? llvm::APFloat(*format, bits).convertToDouble()
                : bits.roundToDouble(dtype != DType::UInt8);
}

class ResultCheck {
 public:
  ResultCheck(const Pointer &result, const TaskValue *expected, const Object &object,
              const History &history)
      : result_(result),
        shape_(*result.tensor),
        bytes_(elementBytes(shape_.dtype)),
        object_(object),
        history_(history),
        axes_(shape_.sizes.size()) {
    // One step of an 8-bit float is more than the tolerance.
    const bool isCoarse = bytes_ == 1 && floatFormat(shape_.dtype);
    if (expected && expected->shape.elements() == shape_.elements() && !isCoarse) {
      expectedType_ = expected->shape.dtype;
      expected_ =
          Contents::ofFile(expected->dataFile, shape_.elements() * elementBytes(expectedType_));
    }
    std::iota(axes_.begin(), axes_.end(), 0);
    std::ranges::stable_sort(axes_, std::greater(),
                             [&](size_t axis) { return shape_.strides[axis]; });
    for (const uint64_t cell : object.writtenCells()) {
      if (const auto index = indexAt(cell << object.cellShift)) written_.push_back(*index);
    }
    if (!std::ranges::is_sorted(written_)) std::ranges::sort(written_);
  }

  void compareValues(DeviceFacts &facts) const {
    if (expected_.taint() != kExact) return;
    double largest = 0;
    for (const int64_t index : written_)
      largest = std::fmax(largest, std::fabs(*expectedAt(index)));
    for (const int64_t index : written_) {
      const Value value = object_.read(offsetOf(index), bytes_);
      if (value.taint != kExact) continue;
      ++facts.comparedElements;
      if (!differs(value, index, kRoundingOfLargest * largest)) continue;
      ++facts.wrongElements;
      if (facts.wrongValue) continue;
      facts.wrongValue = describe(index, value);
      const Stamp stamp = object_.findCell(offsetOf(index) >> object_.cellShift)->write;
      const LaunchRecord *writer = nullptr;
      for (const LaunchRecord *launch : history_.writers) {
        const auto &blocks = launch->timeline.blocks;
        if (stamp.site == 0 || blocks.empty() || blocks.front().first > stamp.clock) continue;
        writer = launch;
      }
      if (!writer) continue;
      facts.wrongValue->step = writer->step;
      facts.wrongValue->writer = writer->timeline.eventOf(stamp);
      if (facts.wrongValue->writer->pos.line != 0)
        facts.wrongValue->pos = facts.wrongValue->writer->pos;
    }
  }

  std::optional<double> findCommonFactor(const WrongElement &wrong) const {
    const double factor = *wrong.value / *wrong.expected;
    if (!std::isnormal(factor)) return std::nullopt;
    std::set<double> witnesses;
    for (const int64_t index : written_) {
      const Value value = object_.read(offsetOf(index), bytes_);
      if (value.taint != kExact) continue;
      const double expected = *expectedAt(index);
      const double error = std::fabs(numberOf(value, shape_.dtype) / factor - expected);
      if (std::isnan(error) || error > 1e-3 * std::fabs(expected) + 1e-4) return std::nullopt;
      if (differs(value, index, 0)) witnesses.insert(expected);
      if (witnesses.size() > kWitnessesOfFactor) witnesses.erase(witnesses.begin());
    }
    return witnesses.size() == kWitnessesOfFactor ? std::optional(factor) : std::nullopt;
  }

  bool isCopyOf(const Contents &argument) const {
    std::set<uint64_t> witnesses;
    for (const int64_t index : written_) {
      const Value value = object_.read(offsetOf(index), bytes_);
      if (value.taint != kExact) continue;
      const Value given = argument.read(index * bytes_, bytes_);
      if (given.taint != kExact || given.bits != value.bits) return false;
      if (witnesses.size() < kWitnessesOfCopy) witnesses.insert(value.bits);
    }
    return witnesses.size() == kWitnessesOfCopy;
  }

  std::optional<WrongElement> findUnwritten(Budget &budget) const {
    if (!history_.blank) return std::nullopt;
    const bool everyBlockRan = object_.contents.taint() != kUnknown;
    for (const int64_t index : everyBlockRan ? firstGaps() : candidates()) {
      const Value value = history_.blank->read(offsetOf(index), bytes_);
      const bool mayMatter = value.bits == 0 && expected_.taint() != kExact;
      const bool matters = value.taint == kUnwritten ||
                           (value.taint == kExact && (mayMatter || differs(value, index, 0)));
      if (matters && (everyBlockRan || noThreadWrites(offsetOf(index), budget))) {
        WrongElement hole = describe(index, value);
        hole.isUntouched = history_.writers.empty() && written_.empty();
        return hole;
      }
    }
    return std::nullopt;
  }

 private:
  int64_t offsetOf(int64_t index) const {
    return result_.offset + storageIndex(shape_, index) * bytes_;
  }

  std::optional<int64_t> indexAt(int64_t offset) const {
    int64_t rest = offset - result_.offset, index = 0;
    if (rest < 0 || rest % bytes_ != 0) return std::nullopt;
    rest /= bytes_;
    for (const size_t axis : axes_) {
      if (shape_.sizes[axis] == 1 || shape_.strides[axis] == 0) continue;
      const int64_t along = rest / shape_.strides[axis];
      if (along >= shape_.sizes[axis]) return std::nullopt;
      rest %= shape_.strides[axis];
      index += std::accumulate(shape_.sizes.begin() + axis + 1, shape_.sizes.end(), along,
                               std::multiplies());
    }
    return rest == 0 ? std::optional(index) : std::nullopt;
  }

  std::optional<double> expectedAt(int64_t index) const {
    if (expected_.taint() != kExact) return std::nullopt;
    const unsigned bytes = elementBytes(expectedType_);
    return numberOf(expected_.read(index * bytes, bytes), expectedType_);
  }

  bool differs(Value value, int64_t index, double rounding) const {
    const auto expected = expectedAt(index);
    if (!expected || !std::isfinite(*expected)) return false;
    const double error = std::fabs(numberOf(value, shape_.dtype) - *expected);
    return std::isnan(error) || error > kTolerance * (1 + std::fabs(*expected)) + rounding;
  }

  WrongElement describe(int64_t index, Value value) const {
    return {.element = object_.elementAt(offsetOf(index), bytes_),
            .pos = history_.pos,
            .value =
                value.taint == kExact ? std::optional(numberOf(value, shape_.dtype)) : std::nullopt,
            .expected = expectedAt(index)};
  }

  bool isWritten(int64_t index) const { return std::ranges::binary_search(written_, index); }

  std::vector<int64_t> firstGaps() const {
    std::vector<int64_t> gaps;
    auto next = written_.begin();
    for (int64_t i = 0; i < shape_.elements() && std::ssize(gaps) < kMaxUnwrittenScan; ++i) {
      if (next != written_.end() && *next == i) {
        ++next;
      } else {
        gaps.push_back(i);
      }
    }
    return gaps;
  }

  /// Where a hole is likely: after what the chosen blocks wrote, at the end of each axis, anywhere.
  std::vector<int64_t> candidates() const {
    const int64_t count = shape_.elements();
    std::vector<int64_t> indices;
    const auto add = [&](int64_t index) {
      if (index < count && !isWritten(index) && !llvm::is_contained(indices, index)) {
        indices.push_back(index);
      }
    };
    for (size_t i = 0; i < written_.size() && indices.size() < 2; ++i) add(written_[i] + 1);
    int64_t span = 1;
    for (const int64_t size : llvm::reverse(shape_.sizes)) {
      add((size - 1) * span);
      span *= size;
    }
    add(0);
    add(count - 1);
    for (int i = 1; i <= 5; ++i) {
      add(static_cast<int64_t>(std::fmod(i * std::numbers::phi, 1) * static_cast<double>(count)));
    }
    return indices;
  }

  bool noThreadWrites(int64_t offset, Budget &budget) const {
    return llvm::all_of(history_.writers, [&](const LaunchRecord *launch) {
      if (!launch->model || launch->model->missesWrites) return false;
      return llvm::all_of(launch->model->accesses, [&](const AccessModel::Access &access) {
        if (!access.writes || access.object != objectOfBuffer(result_.buffer)) return true;
        const Interval touching{offset - access.size + 1, offset + bytes_ - 1};
        return budget.ask(launch->model->terms, {access.guards, access.offset, touching}).verdict ==
               Answer::Verdict::Impossible;
      });
    });
  }

  const Pointer &result_;
  const TensorShape &shape_;
  const unsigned bytes_;
  const Object &object_;
  const History &history_;
  std::vector<size_t> axes_;  ///< From the largest stride down.
  Contents expected_;
  DType expectedType_ = DType::Unknown;
  std::vector<int64_t> written_;
};

}  // namespace

int64_t storageIndex(const TensorShape &shape, int64_t index) {
  int64_t offset = 0;
  for (size_t axis = shape.sizes.size(); axis-- > 0; index /= shape.sizes[axis]) {
    offset += index % shape.sizes[axis] * shape.strides[axis];
  }
  return offset;
}

std::optional<std::string> valuesOf(const Pointer &tensor, const Object &object) {
  constexpr int64_t kMostElements = 1 << 20;
  if (!tensor.tensor || tensor.tensor->strides.size() != tensor.tensor->sizes.size() ||
      tensor.tensor->elements() > kMostElements)
    return std::nullopt;
  const unsigned size = elementBytes(tensor.tensor->dtype);
  std::string bytes;
  for (int64_t index = 0; index < tensor.tensor->elements(); ++index) {
    const Value value =
        object.read(tensor.offset + storageIndex(*tensor.tensor, index) * size, size);
    if (value.taint != kExact) return std::nullopt;
    for (unsigned byte = 0; byte < size; ++byte) bytes += static_cast<char>(value.bits >> 8 * byte);
  }
  return bytes;
}

std::optional<BufferId> findCopiedArgument(const DeviceProgram &program, const Pointer &result,
                                           const Object &object) {
  const History none;
  const ResultCheck check(result, nullptr, object, none);
  for (const auto [id, buffer] : llvm::enumerate(program.buffers))
    if (buffer.given && buffer.dtype == result.tensor->dtype &&
        check.isCopyOf(Contents::ofFile(buffer.file, buffer.size.value_or(0))))
      return id;
  return std::nullopt;
}

void checkResult(const Pointer &result, const TaskValue *expected, const Object &object,
                 const History &history, Budget &budget, DeviceFacts &facts) {
  if (!result.tensor || elementBytes(result.tensor->dtype) == 0 || result.tensor->elements() == 0 ||
      result.tensor->strides.size() != result.tensor->sizes.size()) {
    return;
  }
  const ResultCheck check(result, expected, object, history);
  const bool wasRight = !facts.wrongValue;
  check.compareValues(facts);
  if (wasRight && facts.wrongValue) facts.commonFactor = check.findCommonFactor(*facts.wrongValue);
  // A zero that has no reference may be right, so it gives way to a hole in another result.
  if (facts.unwritten && (!facts.unwritten->value || facts.unwritten->expected)) return;
  if (auto hole = check.findUnwritten(budget)) facts.unwritten = std::move(hole);
}

}  // namespace cutriage::device
