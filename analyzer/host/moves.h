// The changes that a search makes to the arguments of a call.
#pragma once

#include "analyzer/host/entry.h"

namespace cutriage::host {

/// Of a tensor, where nothing asks for another.
constexpr int64_t usualSize = 32;

/// The values of a call at any depth, each before its items.
std::vector<TaskValue *> partsOf(TaskCall &call);

/// An integer of a call, or one size of a tensor.
struct Knob {
  size_t part = 0;
  std::optional<size_t> dim;
  int64_t value = 0;
};
std::vector<Knob> knobsOf(TaskCall call);
void turn(TaskCall &call, const std::vector<Knob> &knobs);

/// The likeliest arguments. Every size is the same, which meets whatever shapes must have in
/// common.
TaskCall firstCall(Unit &unit, const Entry &entry);

using Move = std::function<void(TaskCall &)>;

/// Each list has the likeliest move first.
class Moves {
 public:
  Moves(Unit &unit, const Entry &entry, TaskCall call, const Trace &trace);
  Moves(const Moves &) = delete;

  /// Those that may take the call past what ended it.
  std::vector<Move> pastFailure(const Evaluation &evaluation);
  /// Those that may give the test its other outcome.
  std::vector<Move> against(const Trace::Test &test);
  /// Other flags, and the optional arguments.
  std::vector<Move> options();
  /// Other layouts, longer lists, and sizes from tiny to large.
  std::vector<Move> blind();

 private:
  std::vector<size_t> tensorsByRecency(size_t asked) const;
  void edit(std::vector<size_t> parts, std::function<void(TaskValue &)> change);
  void set(std::vector<Knob> knobs, int64_t value);
  void flip(const Trace::Test &test);
  void replaceNumber(int64_t from, int64_t to, const std::vector<size_t> &tensors);
  void replaceSize(int64_t from, int64_t to, const std::vector<size_t> &tensors);
  void replaceDerived(int64_t from, int64_t to, const std::vector<size_t> &tensors);
  void replaceDType(DType from, DType to, const std::vector<size_t> &tensors);
  void replaceShape(const std::vector<int64_t> &from, const std::vector<int64_t> &to,
                    const std::vector<size_t> &tensors);
  void addOptions();
  std::vector<size_t> partsWhere(llvm::function_ref<bool(const TaskValue &)> holds) const;
  std::vector<Knob> knobsWhere(llvm::function_ref<bool(const Knob &)> holds) const;
  size_t rankAt(size_t part) const { return parts_[part]->shape.sizes.size(); }

  Unit &unit_;
  const Entry &entry_;
  TaskCall call_;
  const Trace &trace_;
  std::vector<TaskValue *> parts_;
  std::vector<Knob> knobs_;
  std::vector<Move> moves_;
};

}  // namespace cutriage::host
