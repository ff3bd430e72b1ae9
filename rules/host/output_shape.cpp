#include <algorithm>

#include "rules/blame.h"

namespace cutriage {
namespace {

using Kind = TaskValue::Kind;

std::string describe(const TaskValue &value) {
  if (value.kind == Kind::Tensor) return "a tensor of shape " + describeSizes(value.shape.sizes);
  if (value.kind == Kind::None) return "None";
  if (value.kind < Kind::List) return "a plain value";
  return (value.keys.empty() ? "a sequence of " : "a container of ") +
         std::to_string(value.items.size());
}

/// The line of the first wrong size, or of the whole shape if its rank or its order is wrong.
void blameShape(Finding &finding, const ShapeOrigin &origin, const std::vector<int64_t> &got,
                const std::vector<int64_t> &wanted) {
  SourcePos culprit = origin.pos;
  if (origin.sizes.size() == wanted.size() && got.size() == wanted.size() &&
      !std::ranges::is_permutation(got, wanted)) {
    const size_t axis = std::ranges::mismatch(got, wanted).in1 - got.begin();
    culprit = origin.sizes[axis];
    finding.message += ": dimension " + std::to_string(axis) + " is " + std::to_string(got[axis]) +
                       " and should be " + std::to_string(wanted[axis]);
  }
  blame(finding, culprit, "the result is returned here");
  relate(finding, origin.pos, "the result gets its shape here");
}

void listTensors(const TaskValue &value, std::vector<const TaskValue *> &tensors) {
  if (value.kind == Kind::Tensor) tensors.push_back(&value);
  for (const TaskValue &item : value.items) listTensors(item, tensors);
}

ShapeOrigin originOf(const HostFacts &host, const TaskValue &tensor) {
  std::vector<const TaskValue *> tensors;
  listTensors(*host.returned, tensors);
  if (tensors.size() != host.resultShapes.size()) return {};
  return host.resultShapes[std::ranges::find(tensors, &tensor) - tensors.begin()];
}

void compare(const TaskValue &got, const TaskValue &wanted, const HostFacts &host,
             Findings &findings) {
  Finding finding{
      .cause = Cause::OutputShape,
      .pos = host.returnPos,
      .message = "the call returns " + describe(got) + ", and the reference " + describe(wanted)};
  // How an instance of a class is compared is up to the harness.
  if (wanted.kind > Kind::Dict) return;
  if (wanted.kind == Kind::Dict && got.kind == Kind::Dict) {
    for (size_t i = 0; i < wanted.items.size(); ++i)
      for (size_t j = 0; j < got.items.size(); ++j)
        if (got.keys[j].text == wanted.keys[i].text &&
            got.keys[j].integer == wanted.keys[i].integer)
          compare(got.items[j], wanted.items[i], host, findings);
    if (got.items.size() != wanted.items.size()) findings.push_back(std::move(finding));
  } else if (!wanted.items.empty() && got.items.size() == wanted.items.size()) {
    for (size_t i = 0; i < got.items.size(); ++i)
      compare(got.items[i], wanted.items[i], host, findings);
  } else if (wanted.kind != Kind::Tensor) {
    if (!wanted.items.empty()) findings.push_back(std::move(finding));
  } else if (got.kind != Kind::Tensor || got.shape.sizes != wanted.shape.sizes) {
    finding.witness = {{"reference_shape", wanted.shape.sizes}};
    if (got.kind == Kind::Tensor) {
      finding.witness.emplace_back("shape", got.shape.sizes);
      if (got.shape.elements() == 1 && wanted.shape.elements() == 1)
        finding.severity = Severity::Warning;
      blameShape(finding, originOf(host, got), got.shape.sizes, wanted.shape.sizes);
    }
    findings.push_back(std::move(finding));
  } else if (got.shape.dtype != wanted.shape.dtype && wanted.shape.dtype != DType::Unknown) {
    finding.cause = Cause::Dtype;
    finding.message = std::string("this returns ") + dtypeName(got.shape.dtype) +
                      ", and the reference " + dtypeName(wanted.shape.dtype);
    finding.witness = {{"dtype", dtypeName(got.shape.dtype)},
                       {"reference_dtype", dtypeName(wanted.shape.dtype)}};
    findings.push_back(std::move(finding));
  }
}

void check(const Facts &, const Scenario &scenario, Findings &findings) {
  const std::vector<TaskValue> &results = scenario.call.results;
  if (!scenario.host.returned || results.empty()) return;
  compare(*scenario.host.returned,
          results.size() == 1 ? results[0] : TaskValue{.kind = Kind::Tuple, .items = results},
          scenario.host, findings);
}

const Registered rule{{
    .id = "output-shape",
    .causes = {Cause::OutputShape, Cause::Dtype},
    .summary = "The result has another shape or dtype than the reference's",
    .why =
        "The harness compares what `forward` returns with the reference's result, and needs the "
        "same number of tensors with the same shapes and dtypes. One element returned as [1] "
        "for a scalar is a warning, since some harnesses broadcast it. The finding stands on the "
        "line that computes the wrong size, or on the allocation or view if the rank is wrong.",
    .wrong = "auto out = torch::empty({rows}, x.options());  // the reference keeps the dimension",
    .right = "auto out = torch::empty({rows, 1}, x.options());",
    .checkScenario = check,
}};

}  // namespace
}  // namespace cutriage
