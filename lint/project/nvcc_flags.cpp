#include "lint/project/nvcc_flags.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "clang/Basic/OffloadArch.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/Regex.h"
#include "llvm/Support/StringSaver.h"
#include "support/json.h"
#include "support/limits.h"

namespace cutriage {
namespace {

using llvm::StringRef;

enum class Meaning {
  Folder,
  Header,
  Macro,
  Standard,
  Architecture,
  Relocatable,
  OptionsFile,
  HostFlags,
  None
};

struct Option {
  StringRef name, longName;
  Meaning meaning;
};

/// Those that take a value. The last ones are listed so that their values are not read as options.
constexpr Option kOptions[] = {{"-I", "--include-path", Meaning::Folder},
                               {"-isystem", "--system-include", Meaning::Folder},
                               {"-include", "--pre-include", Meaning::Header},
                               {"-D", "--define-macro", Meaning::Macro},
                               {"-U", "--undefine-macro", Meaning::Macro},
                               {"-std", "--std", Meaning::Standard},
                               {"-arch", "--gpu-architecture", Meaning::Architecture},
                               {"-gencode", "--generate-code", Meaning::Architecture},
                               {"--offload-arch", "--cuda-gpu-arch", Meaning::Architecture},
                               {"-rdc", "--relocatable-device-code", Meaning::Relocatable},
                               {"-optf", "--options-file", Meaning::OptionsFile},
                               {"-Xcompiler", "--compiler-options", Meaning::HostFlags},
                               {"-Xptxas", "--ptxas-options", Meaning::None},
                               {"-Xlinker", "--linker-options", Meaning::None}};

/// The switches that nvcc announces by a macro.
constexpr std::pair<StringRef, const char *> kSwitches[] = {
    {"--extended-lambda", "-D__CUDACC_EXTENDED_LAMBDA__"},
    {"-extended-lambda", "-D__CUDACC_EXTENDED_LAMBDA__"},
    {"--expt-extended-lambda", "-D__CUDACC_EXTENDED_LAMBDA__"},
    {"-expt-extended-lambda", "-D__CUDACC_EXTENDED_LAMBDA__"},
    {"--expt-relaxed-constexpr", "-D__CUDACC_RELAXED_CONSTEXPR__"},
    {"-expt-relaxed-constexpr", "-D__CUDACC_RELAXED_CONSTEXPR__"},
    {"--device-debug", "-D__CUDACC_DEBUG__"},
    {"-G", "-D__CUDACC_DEBUG__"},
    {"--extensible-whole-program", "-D__CUDACC_EWP__"},
    {"-ewp", "-D__CUDACC_EWP__"},
    {"--device-c", "-D__CUDACC_RDC__"},
    {"-dc", "-D__CUDACC_RDC__"}};

/// The items of an option's value. A comma after a backslash or inside quotes is part of an item.
std::vector<std::string> splitList(StringRef list) {
  std::vector<std::string> items(1);
  for (bool quoted = false; !list.empty();) {
    if (list.consume_front("\\,")) {
      items.back() += ',';
    } else if (!quoted && list.consume_front(",")) {
      items.emplace_back();
    } else {
      quoted ^= list.front() == '"';
      items.back() += list.front();
      list = list.drop_front();
    }
  }
  return items;
}

std::vector<std::string> splitCommand(StringRef command) {
  llvm::BumpPtrAllocator memory;
  llvm::StringSaver saver(memory);
  llvm::SmallVector<const char *> words;
  llvm::cl::TokenizeGNUCommandLine(command, saver, words);
  return {words.begin(), words.end()};
}

bool runsNvcc(const std::vector<std::string> &command) {
  return !command.empty() && command[0].ends_with("nvcc");
}

/// Removes the option and its value from the front of `rest`, if it is there.
std::optional<StringRef> takeValue(const Option &option, llvm::ArrayRef<std::string> &rest) {
  for (const StringRef name : {option.name, option.longName}) {
    StringRef word = rest.front();
    if (!word.consume_front(name)) continue;
    if (word.empty() && rest.size() > 1) {
      rest = rest.drop_front();
      return rest.consume_front();
    }
    if (word.consume_front("=") || (!word.empty() && (name.size() == 2 || name == "-isystem"))) {
      rest = rest.drop_front();
      return word;
    }
  }
  return std::nullopt;
}

struct FlagReader {
  llvm::Error read(llvm::ArrayRef<std::string> rest, unsigned depth = 0) {
    while (!rest.empty()) {
      const size_t before = rest.size();
      for (const Option &option : kOptions) {
        const std::optional<StringRef> value = takeValue(option, rest);
        if (!value) continue;
        if (auto error = add(option, *value, depth)) return error;
        break;
      }
      if (rest.size() != before) continue;
      const StringRef word = rest.consume_front();
      for (const auto &[name, macro] : kSwitches)
        if (word == name) flags.preprocessor.emplace_back(macro);
    }
    return llvm::Error::success();
  }

  llvm::Error add(const Option &option, StringRef value, unsigned depth) {
    switch (option.meaning) {
      case Meaning::Header:
        for (const std::string &header : splitList(value)) {
          // The front end reads only what is under an include path.
          flags.preprocessor.push_back("-idirafter" + pathOf(header).parent_path().string());
          flags.preprocessor.push_back(option.name.str() + pathOf(header).string());
        }
        break;
      case Meaning::Folder:
        for (const std::string &part : splitList(value))
          flags.preprocessor.push_back(option.name.str() + pathOf(part).string());
        break;
      case Meaning::Macro:
        for (const std::string &macro : listsMacros ? splitList(value) : std::vector{value.str()})
          flags.preprocessor.push_back(option.name.str() + macro);
        break;
      case Meaning::Standard:
        // The headers of CUDA 13 and of PyTorch need C++17 at least.
        flags.standard = value.contains("++2") ? "c++20" : "c++17";
        break;
      case Meaning::Architecture:
        return addArchitecture(value);
      case Meaning::Relocatable:
        std::erase(flags.preprocessor, "-D__CUDACC_RDC__");
        if (value == "true") flags.preprocessor.emplace_back("-D__CUDACC_RDC__");
        break;
      case Meaning::OptionsFile:
        for (const std::string &file : splitList(value)) {
          if (depth > 8) return failure(pathOf(file), "the option files include each other");
          auto text = readFile(pathOf(file), kMostConfigBytes);
          if (!text) return text.takeError();
          if (auto error = read(splitCommand(*text), depth + 1)) return error;
        }
        break;
      case Meaning::HostFlags:
        return read(splitCommand(llvm::join(llvm::split(value, ','), " ")), depth + 1);
      case Meaning::None:
        break;
    }
    return llvm::Error::success();
  }

  /// Of several, the newest that Clang knows.
  llvm::Error addArchitecture(StringRef value) {
    if (value == "native" || value.starts_with("all")) return llvm::Error::success();
    static const llvm::Regex kName("(sm|compute|lto)_([0-9]+a?)");
    // Of -gencode's two parts, `arch` sets __CUDA_ARCH__, whichever comes first.
    if (value.contains("arch=")) value = value.split("arch=").second;
    llvm::SmallVector<StringRef> parts;
    const std::string name = kName.match(value, &parts) ? "sm_" + parts[2].str() : "";
    if (clang::IsNVIDIAOffloadArch(clang::StringToOffloadArch(name)) && !name.empty()) {
      if (StringRef(name).compare_numeric(newest) > 0) flags.architecture = newest = name;
    } else if (!flags.complete) {
      return failure(value.str() + " is not an architecture such as sm_80");
    }
    return llvm::Error::success();
  }

  Path pathOf(StringRef text) const { return resolvedPath(folder / text.str()); }

  BuildFlags &flags;
  const Path &folder;
  bool listsMacros = false;  ///< -DA,B defines two for nvcc, and for no other compiler.
  std::string newest;
};

}  // namespace

Path resolvedPath(const Path &path) {
  const Path absolute = std::filesystem::absolute(path);
  std::error_code code;
  const Path resolved = std::filesystem::weakly_canonical(absolute, code);
  return code ? absolute : resolved;
}

llvm::Error addNvccFlags(BuildFlags &flags, const std::vector<std::string> &arguments,
                         const Path &folder) {
  return FlagReader{flags, folder}.read(arguments);
}

llvm::Expected<CompileCommands> CompileCommands::load(Path path) {
  if (std::error_code ignored; std::filesystem::is_directory(path, ignored))
    path /= "compile_commands.json";
  auto text = readFile(path, kMostListBytes);
  if (!text) return text.takeError();
  if (auto error = checkJsonNesting(*text)) return failure(path, llvm::toString(std::move(error)));
  CompileCommands commands;
  try {
    for (const Json &entry : Json::parse(*text)) {
      const Path folder = resolvedPath(path).parent_path() / entry.at("directory").get<Path>();
      const Path file = resolvedPath(folder / entry.at("file").get<Path>());
      auto arguments = entry.contains("arguments")
                           ? entry.at("arguments").get<std::vector<std::string>>()
                           : splitCommand(entry.at("command").get<std::string>());
      if (file.extension() == ".cu" || runsNvcc(arguments))
        commands.entries_.try_emplace(file, Entry{folder, std::move(arguments)});
    }
  } catch (const Json::exception &error) {
    return failure(path, std::string("not a compilation database: ") + error.what());
  }
  if (commands.entries_.empty()) return failure(path, "it lists no CUDA file");
  return commands;
}

llvm::Expected<BuildFlags> CompileCommands::flagsOf(const Path &file) const {
  const auto nearness = [&](const auto &entry) {
    const auto differs = std::ranges::mismatch(file, entry.first).in1;
    return std::distance(file.begin(), differs);
  };
  auto entry = entries_.find(file);
  if (entry == entries_.end()) entry = std::ranges::max_element(entries_, {}, nearness);
  BuildFlags flags{.complete = true};
  const auto &[folder, arguments] = entry->second;
  if (auto error = FlagReader{flags, folder, runsNvcc(arguments)}.read(arguments)) return error;
  return flags;
}

}  // namespace cutriage
