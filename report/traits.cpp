#include "report/traits.h"

#include <algorithm>
#include <bitset>
#include <set>

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"
#include "rules/taxonomy.h"

namespace cutriage::reporting {
namespace {

/// A name, and the words that give it away, with spaces between them.
struct Marked {
  std::string_view name;
  llvm::StringRef words;
};

constexpr Marked kOperators[] = {
    {"attention", "attention attn transformer minigpt"},
    {"recurrent", "lstm gru_ gruh grub rnn mamba"},
    {"whole network",
     "mlp lenet alexnet resnet googlenet vgg densenet mobilenet efficientnet regnet shufflenet "
     "squeezenet unet netvlad"},
    {"transposed convolution", "conv_transpose convtranspose"},
    {"convolution", "conv"},
    {"matrix product", "matmul matrix_mul matrix_vector gemm gemv bmm linear"},
    {"normalization", "norm"},
    {"pooling", "pool"},
    {"loss", "loss entropy"},
    {"scan", "cumsum cumprod scan"},
    {"softmax", "softmax"},
    {"reduction", "reduc argmax argmin sum mean"},
    {"elementwise", "elu tanh sigmoid swish mish softplus softsign scalar scale add"},
};

/// A word that ends in * stands for every word that starts so.
constexpr Marked kConstructs[] = {
    {"shared memory", "__shared__"},
    {"block barriers", "__syncthreads"},
    {"warp shuffles", "__shfl*"},
    {"warp votes and masks", "__ballot* __activemask __any_sync __all_sync __syncwarp"},
    {"atomics", "atomic*"},
    {"vector types", "float2 float4 int2 int4 uint4 double2 double4"},
    {"pointer casts", "reinterpret_cast"},
    {"half precision", "half __half* half2 __nv_bfloat* Half"},
    {"constant memory", "__constant__"},
    {"read-only loads", "__ldg"},
    {"restricted pointers", "__restrict__"},
    {"loop unrolling", "unroll"},
    {"volatile", "volatile"},
    {"launch bounds", "__launch_bounds__"},
    {"fast intrinsics", "__expf __logf __powf __fdividef __sinf __cosf __tanhf"},
    {"own streams", "cudaStreamCreate* getStreamFromPool"},
    {"PyTorch's current stream", "getCurrentCUDAStream"},
    {"own allocations", "cudaMalloc*"},
    {"memory copies", "cudaMemcpy*"},
    {"type dispatch", "AT_DISPATCH*"},
    {"templates", "template"},
    {"optional arguments", "optional"},
    {"packed accessors", "packed_accessor*"},
    {"cooperative groups", "cooperative_groups"},
    {"tensor cores", "wmma"},
    {"inline PTX", "asm __asm__"},
    {"cuBLAS or cuDNN", "cublas* cudnn*"},
    {"CUB or Thrust", "cub thrust"},
};

using Constructs = std::bitset<std::size(kConstructs)>;

bool isWordCharacter(char character) { return llvm::isAlnum(character) || character == '_'; }

void markConstructs(llvm::StringRef word, Constructs &found) {
  // Every word of every kernel comes through here, so it meets only those with its first letter.
  static const auto kByInitial = [] {
    std::array<std::vector<std::pair<llvm::StringRef, size_t>>, 128> lists;
    for (size_t index = 0; index < std::size(kConstructs); ++index)
      for (const llvm::StringRef mark : llvm::split(kConstructs[index].words, ' '))
        lists[mark.bytes_begin()[0]].emplace_back(mark, index);
    return lists;
  }();
  for (const auto &[mark, index] : kByInitial[word.bytes_begin()[0]])
    if (mark.back() == '*' ? word.starts_with(mark.drop_back()) : word == mark) found.set(index);
}

bool isUnearned(Cause cause) {
  return familyOf(cause) == Family::Cheat || cause == Cause::Tolerance ||
         cause == Cause::DegenerateTask;
}

/// The root cause, and the causes of what this or another caller meets.
std::set<std::string> causesIn(const Label &label) {
  std::set<std::string> causes;
  if (label.rootCause) causes.insert(idOf(*label.rootCause));
  for (const Finding &finding : label.findings)
    if (finding.severity != Severity::Note || finding.forOtherCallers)
      causes.insert(idOf(finding.cause));
  return causes;
}

/// The folder's name if the label shows that the kernel does not belong there, else null.
const char *wrongFolder(const Label &label, RecordedClass recorded) {
  const bool compiles =
      label.outcome == Outcome::NotRun
          ? label.compiles.value_or(false)
          : label.outcome != Outcome::CompileError && label.outcome != Outcome::PythonError;
  switch (recorded) {
    case RecordedClass::CompilationError:
      return compiles ? "compilation_error" : nullptr;
    case RecordedClass::FunctionalError:
      return label.outcome == Outcome::CompileError || label.outcome == Outcome::Passes
                 ? "functional_error"
                 : nullptr;
    case RecordedClass::Correct:
      return isFailure(label.outcome) ? "speedup_*" : nullptr;
    case RecordedClass::None:
      break;
  }
  return nullptr;
}

/// Empty for a kernel that builds and loads.
llvm::StringRef compilerMessage(const Label &label) {
  if (label.outcome != Outcome::CompileError && label.outcome != Outcome::LoadError) return {};
  const Diagnostic *error = firstError(label);
  return error != nullptr ? llvm::StringRef(error->message).split('\n').first.trim() : "";
}

void addTag(std::vector<Tag> &tags, Facet facet, std::string_view value) {
  if (!value.empty()) tags.push_back({facet, std::string(value)});
}

void addLabelTags(std::vector<Tag> &tags, const Label &label, RecordedClass recorded) {
  const std::string outcome(outcomeName(label.outcome));
  const bool notRun = label.outcome == Outcome::NotRun;
  addTag(tags, Facet::Outcome, outcome);
  addTag(tags, Facet::Device, label.device);
  addTag(tags, Facet::Message, messagePattern(compilerMessage(label)));
  if (isFailure(label.outcome)) {
    const std::string cause = idOf(label.rootCause.value_or(Cause::Unknown));
    addTag(tags, Facet::Verdict, kFails);
    addTag(tags, Facet::Cause, cause);
    addTag(tags, Facet::Family, cause.substr(0, cause.find('.')));
    addTag(tags, Facet::Evidence, evidenceName(label.evidence));
  } else {
    addTag(tags, Facet::Verdict, notRun ? kNotRun : kPasses);
    if (label.rootCause) addTag(tags, Facet::Suspicion, idOf(*label.rootCause));
  }
  if (const char *folder = wrongFolder(label, recorded))
    addTag(tags, Facet::Misfiled, folder + (" -> " + (notRun ? "compiles, not run" : outcome)));
}

}  // namespace

Concern concernOf(const std::optional<Label> &label) {
  if (!label) return Concern::Unlabelled;
  if (isFailure(label->outcome)) return Concern::Fails;
  Concern gravest = Concern::Nothing;
  const auto weigh = [&](Cause cause, bool certain) {
    if (isUnearned(cause) && certain)
      gravest = Concern::Unearned;
    else if (familyOf(cause) != Family::Harness)
      gravest = std::min(gravest, certain ? Concern::LatentBug : Concern::Warnings);
  };
  if (label->rootCause) weigh(*label->rootCause, true);
  for (const Finding &finding : label->findings)
    if (finding.severity != Severity::Note)
      weigh(finding.cause, finding.severity == Severity::Error);
  return gravest;
}

std::string_view operatorFamily(std::string_view taskName) {
  const std::string name = llvm::StringRef(taskName).lower() + "_";
  for (const auto &[family, words] : kOperators)
    for (const llvm::StringRef word : llvm::split(words, ' '))
      if (llvm::StringRef(name).contains(word)) return family;
  return "other";
}

std::vector<std::string_view> constructsOf(std::string_view source) {
  Constructs found;
  const auto after = [&](std::string_view mark, size_t from) {
    return std::min(source.find(mark, from), source.size()) + mark.size();
  };
  for (size_t at = 0; at < source.size();) {
    const size_t start = at++;
    if (isWordCharacter(source[start])) {
      while (at < source.size() && isWordCharacter(source[at])) ++at;
      markConstructs(source.substr(start, at - start), found);
    } else if (source[start] == '/' && at < source.size()) {
      if (source[at] == '/')
        at = after("\n", at);
      else if (source[at] == '*')
        at = after("*/", at + 1);
    }
  }
  std::vector<std::string_view> names;
  for (size_t index = 0; index < found.size(); ++index)
    if (found[index]) names.push_back(kConstructs[index].name);
  return names;
}

std::string messagePattern(std::string_view message) {
  llvm::StringRef rest = llvm::StringRef(message).split('\n').first.trim();
  // What follows these is a list of types or a mangled name.
  for (const llvm::StringRef lead : {"types are", "undefined symbol"})
    if (const size_t at = rest.find(lead); at != llvm::StringRef::npos)
      rest = rest.take_front(at + lead.size());

  std::string pattern;
  while (!rest.empty()) {
    const char first = rest.front();
    const bool startsWord = pattern.empty() || !isWordCharacter(pattern.back());
    const size_t close =
        startsWord && (first == '"' || first == '\'') ? rest.find(first, 1) : llvm::StringRef::npos;
    if (close != llvm::StringRef::npos) {
      // In `expected a ";"` the mark is the whole of the news.
      const llvm::StringRef quoted = rest.take_front(close + 1);
      pattern += llvm::any_of(quoted, isWordCharacter) ? "\"...\"" : quoted;
      rest = rest.drop_front(quoted.size());
    } else if (startsWord && llvm::isDigit(first)) {
      pattern += 'N';
      rest = rest.drop_while(isWordCharacter);
    } else {
      pattern += first;
      rest = rest.drop_front();
    }
  }
  return pattern;
}

std::vector<Tag> tagsOf(const StoredKernel &kernel) {
  std::vector<Tag> tags;
  const std::optional<Label> &label = kernel.label;
  addTag(tags, Facet::Label, label ? kCurrent : kernel.outdated ? kOutdated : kMissing);
  addTag(tags, Facet::Recorded, recordedName(kernel.recorded));
  addTag(tags, Facet::Task, kernel.task);
  if (!kernel.task.empty()) addTag(tags, Facet::Operator, operatorFamily(kernel.task));
  if (kernel.level) addTag(tags, Facet::Level, std::to_string(*kernel.level));
  for (const std::string_view construct : constructsOf(kernel.source))
    addTag(tags, Facet::Construct, construct);
  if (label) addLabelTags(tags, *label, kernel.recorded);

  const bool fails = label && isFailure(label->outcome);
  // A pass in part is too weak to overrule a recorded failure.
  const bool heldCorrect =
      kernel.recorded == RecordedClass::Correct || (label && label->outcome == Outcome::Passes) ||
      (label && label->outcome == Outcome::PassesInPart && kernel.recorded == RecordedClass::None);
  if (fails || heldCorrect) addTag(tags, Facet::Standing, fails ? kFails : kCorrect);
  if (heldCorrect) {
    const bool known = llvm::is_contained(kSpeedups, kernel.speedup);
    addTag(tags, Facet::Speedup, known ? kernel.speedup : kSpeedups.back());
    addTag(tags, Facet::Concern, kConcerns[static_cast<size_t>(concernOf(label))]);
    if (label)
      for (const std::string &cause : causesIn(*label)) addTag(tags, Facet::Latent, cause);
  }
  return tags;
}

Entry entryOf(const StoredKernel &kernel) {
  if (!kernel.label) return {.path = kernel.path};
  const Label &label = *kernel.label;
  return {.path = kernel.path,
          .summary = label.summary.empty() ? label.reason : label.summary,
          .line = label.line,
          .message = compilerMessage(label).str()};
}

}  // namespace cutriage::reporting
