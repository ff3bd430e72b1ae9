#include "lint/project/config.h"

#include <fnmatch.h>

#include "analyzer/call_text.h"
#include "lint/project/nvcc_flags.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/YAMLTraits.h"
#include "rules/finding_json.h"
#include "rules/rule.h"
#include "support/limits.h"

namespace {

constexpr unsigned kVersion = 1;

struct Written {
  unsigned version = kVersion;
  std::map<std::string, std::string> rules;
  std::string otherCallers, architecture, compileCommands, baseline;
  std::vector<std::string> flags, exclude, calls;
};

}  // namespace

LLVM_YAML_IS_STRING_MAP(std::string)

template <>
struct llvm::yaml::MappingTraits<Written> {
  static void mapping(IO &io, Written &written) {
    io.mapOptional("version", written.version);
    if (written.version > kVersion)
      return io.setError("version " + Twine(written.version) + " needs a newer cutriage");
    io.mapOptional("rules", written.rules);
    io.mapOptional("other-callers", written.otherCallers);
    io.mapOptional("architecture", written.architecture);
    io.mapOptional("flags", written.flags);
    io.mapOptional("exclude", written.exclude);
    io.mapOptional("calls", written.calls);
    io.mapOptional("compile-commands", written.compileCommands);
    io.mapOptional("baseline", written.baseline);
  }
};

namespace cutriage {
namespace {

std::optional<Severity> severityNamed(const std::string &name) {
  for (const Severity severity : {Severity::Error, Severity::Warning, Severity::Note})
    if (name == severityName(severity)) return severity;
  return std::nullopt;
}

void keepFirst(const llvm::SMDiagnostic &diagnostic, void *context) {
  auto &problem = *static_cast<std::string *>(context);
  if (problem.empty())
    problem = llvm::formatv("line {0}: {1}", diagnostic.getLineNo(), diagnostic.getMessage());
}

bool isTooDeep(llvm::yaml::Node *node, unsigned depth) {
  if (depth > kMostNesting) return true;
  if (auto *items = llvm::dyn_cast_or_null<llvm::yaml::SequenceNode>(node))
    for (llvm::yaml::Node &item : *items)
      if (isTooDeep(&item, depth + 1)) return true;
  if (auto *pairs = llvm::dyn_cast_or_null<llvm::yaml::MappingNode>(node))
    for (llvm::yaml::KeyValueNode &pair : *pairs)
      if (isTooDeep(pair.getKey(), depth + 1) || isTooDeep(pair.getValue(), depth + 1)) return true;
  return false;
}

/// yaml::Input recurses without a limit. It also reports what else is wrong with the text.
bool isTooDeep(llvm::StringRef text) {
  llvm::SourceMgr sources;
  sources.setDiagHandler([](const llvm::SMDiagnostic &, void *) {});
  for (llvm::yaml::Stream stream(text, sources); llvm::yaml::Document &document : stream)
    if (isTooDeep(document.getRoot(), 0)) return true;
  return false;
}

}  // namespace

bool Config::excludes(const Path &file) const {
  const Path relative = file.lexically_relative(folder);
  return llvm::any_of(exclude, [&](const std::string &glob) {
    return ::fnmatch(llvm::StringRef(glob).rtrim('/').str().c_str(), relative.c_str(),
                     FNM_LEADING_DIR) == 0;
  });
}

Path findConfig(Path folder) {
  for (;; folder = folder.parent_path()) {
    if (Path file = folder / ".cutriage.yaml"; !fileStamp(file).empty()) return file;
    if (!folder.has_relative_path()) return {};
  }
}

llvm::Expected<Config> loadConfig(const Path &file) {
  auto text = readFile(file, kMostConfigBytes);
  if (!text) return text.takeError();
  if (isTooDeep(*text)) return failure(file, nestedTooDeep());
  Written written;
  std::string problem;
  llvm::yaml::Input input(*text, nullptr, keepFirst, &problem);
  input >> written;
  if (input.error()) {
    // YAML takes a bare `f(x: 1)` for a mapping.
    if (llvm::StringRef(problem).contains("scalar") && llvm::StringRef(*text).contains("calls:"))
      problem += "; write a call in quotes, like \"softmax(x: bf16[32, 8192], dim: 1)\"";
    return failure(file, problem);
  }

  Config config{.folder = resolvedPath(std::filesystem::absolute(file).parent_path()),
                .flags = written.flags,
                .exclude = written.exclude};
  if (!written.architecture.empty()) config.flags.push_back("-arch=" + written.architecture);
  if (!written.compileCommands.empty())
    config.compileCommands = config.folder / written.compileCommands;
  if (!written.baseline.empty()) config.baseline = config.folder / written.baseline;
  if (BuildFlags tried; auto error = addNvccFlags(tried, config.flags, config.folder))
    return failure(file, llvm::toString(std::move(error)));

  for (const std::string &call : config.calls = written.calls) {
    auto pattern = parseCall(call);
    if (!pattern) return failure(file, llvm::toString(pattern.takeError()));
    if (pattern->call.entry.empty())
      return failure(file, "the call `" + call + "` must start with the name of its function");
  }

  config.otherCallers = severityNamed(written.otherCallers);
  if (!config.otherCallers && !written.otherCallers.empty())
    return failure(file,
                   "other-callers: '" + written.otherCallers + "' is not error, warning or note");
  for (const auto &[id, level] : written.rules) {
    if (std::ranges::find(allRules(), id, &Rule::id) == allRules().end())
      return failure(file, "there is no rule " + id + "; `cutriage explain` lists them");
    config.rules[id] = severityNamed(level);
    if (!config.rules[id] && level != "off")
      return failure(file,
                     llvm::formatv("{0}: '{1}' is not error, warning, note or off", id, level));
  }
  return config;
}

}  // namespace cutriage
