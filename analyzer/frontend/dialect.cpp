#include "analyzer/frontend/dialect.h"

#include <deque>
#include <map>

#include "analyzer/frontend/source_scan.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringRef.h"
#include "support/cxx_standard.h"
#include "support/embedded.h"
#include "support/limits.h"

namespace cutriage {

extern const EmbeddedFolder embeddedClangHeaders;
extern const EmbeddedFolder embeddedDialectHeaders;

namespace {

constexpr const char *kExtensionHeader = "torch/extension.h";

const std::vector<std::string> kLanguageFlags = {
    "-xcuda", "--cuda-device-only", "--cuda-feature=+ptx87", "-nocudainc", "-nocudalib",
    "-fsyntax-only", "-Xclang", "-target-sdk-version=12.8",
    // Clang's own errors for what nvcc only warns of.
    "-w", "-Wno-c++11-narrowing", "-Wno-register", "-Wno-non-pod-varargs",
    "-Wno-address-of-temporary", "-Wno-reserved-user-defined-literal",
    // Looking for near names among PyTorch's takes seconds.
    "-fno-spell-checking", "-ferror-limit=20"};

/// What torch.utils.cpp_extension gives nvcc.
const std::vector<std::string> kExtensionFlags = {
    "-DTORCH_API_INCLUDE_EXTENSION_H", "-D__CUDA_NO_HALF_OPERATORS__",
    "-D__CUDA_NO_HALF_CONVERSIONS__", "-D__CUDA_NO_BFLOAT16_CONVERSIONS__",
    "-D__CUDA_NO_HALF2_OPERATORS__"};

void addIncludes(std::vector<std::string> &flags, const std::vector<Path> &folders) {
  for (const Path &folder : folders) flags.push_back("-isystem" + folder.string());
}

bool isPyTorchHeader(const SourceScan::Include &include) {
  const llvm::StringRef library = llvm::StringRef(include.header).split('/').first;
  return llvm::is_contained({"torch", "ATen", "c10", "pybind11"}, library);
}

/// By itself, or through the headers of its project.
bool reachesPyTorch(const Path &file, const SourceScan &scan, const BuildFlags &build) {
  constexpr size_t kMostHeadersRead = 64;
  std::vector<Path> folders = {Path()};
  for (const std::string &flag : build.preprocessor)
    if (flag.starts_with("-I")) folders.emplace_back(flag.substr(2));
  std::deque<std::pair<Path, SourceScan>> files = {{file, scan}};
  for (size_t next = 0; next < files.size(); ++next) {
    const auto &[path, own] = files[next];
    if (llvm::any_of(own.includes, isPyTorchHeader)) return true;
    folders.front() = path.parent_path();
    for (const SourceScan::Include &include : own.includes)
      for (const Path &folder : folders) {
        const Path header = (folder / include.header).lexically_normal();
        if (files.size() > kMostHeadersRead ||
            llvm::is_contained(llvm::make_first_range(files), header))
          break;
        std::error_code ignored;
        if (!is_regular_file(header, ignored)) continue;
        const auto text = llvm::expectedToOptional(readFile(header, kMostSourceBytes));
        files.emplace_back(header, scanSource(text.value_or("")));
        break;
      }
  }
  return false;
}

/// Each macro once and in order of name, so that equal builds share a warm process.
std::vector<std::string> flagsBeyond(const std::vector<std::string> &given,
                                     const std::vector<std::string> &wanted) {
  std::vector<std::string> flags;
  std::map<llvm::StringRef, std::string> macros;
  for (const std::string &flag : wanted) {
    if (const llvm::StringRef name = macroOfFlag(flag); name.empty())
      flags.push_back(flag);
    else
      macros[name] = flag;
  }
  for (const auto &[name, flag] : macros)
    if (!llvm::is_contained(given, flag)) flags.push_back(flag);
  return flags;
}

/// The leading include that is worth keeping warm, or null.
const SourceScan::Include *heavyInclude(const SourceScan &scan, const std::vector<Path> &folders) {
  const SourceScan::Include *first = nullptr;
  for (const SourceScan::Include &include : scan.includes) {
    if (!include.leading || !isPyTorchHeader(include)) continue;
    if (include.header == kExtensionHeader) return &include;
    const auto holdsIt = [&](const Path &folder) {
      return !fileStamp(folder / include.header).empty();
    };
    if (!first && llvm::any_of(folders, holdsIt)) first = &include;
  }
  return first;
}

}  // namespace

llvm::Expected<Dialect> Dialect::find() {
  auto cuda = findCudaToolkit();
  if (!cuda) return cuda.takeError();
  auto clangHeaders = unpack(embeddedClangHeaders);
  if (!clangHeaders) return clangHeaders.takeError();
  auto dialectHeaders = unpack(embeddedDialectHeaders);
  if (!dialectHeaders) return dialectHeaders.takeError();

  Dialect dialect;
  dialect.flags_ = kLanguageFlags;
  dialect.flags_.insert(dialect.flags_.end(),
                        {"-resource-dir=" + clangHeaders->string(), "-include", "cutriage_nvcc.h"});
  llvm::StringRef version = cuda->version;
  for (const std::string part : {"MAJOR", "MINOR", "BUILD"}) {
    const auto [number, rest] = version.split('.');
    dialect.flags_.push_back("-D__CUDACC_VER_" + part + "__=" + number.str());
    version = rest;
  }
  addIncludes(dialect.flags_, {*dialectHeaders});
  addIncludes(dialect.flags_, cuda->includes);

  auto torch = findPyTorch();
  if (!torch) {
    dialect.whyNoPyTorch_ = toString(torch.takeError());
    return dialect;
  }
  dialect.torchIncludes_ = torch->includes;
  addIncludes(dialect.flags_, torch->includes);
  addIncludes(dialect.flags_, {torch->pythonInclude});
  if (torch->cudaVersion.empty()) dialect.flags_.emplace_back("-DC10_CUDA_NO_CMAKE_CONFIGURE_FILE");
  dialect.extensionFlags_ = kExtensionFlags;
  if (!torch->cxx11Abi) dialect.extensionFlags_.emplace_back("-D_GLIBCXX_USE_CXX11_ABI=0");
  return dialect;
}

llvm::Expected<SetupChoice> Dialect::choose(const Path &file, const std::string &source,
                                            const BuildFlags &build) const {
  const SourceScan scan = scanSource(source);
  CompilerSetup setup{.flags = flags_, .preamble = "#include <cutriage_dispatch.h>\n"};
  const bool usesPyTorch = reachesPyTorch(file, scan, build);
  if (usesPyTorch && !whyNoPyTorch_.empty()) return failure(whyNoPyTorch_);
  if (usesPyTorch && !build.complete) llvm::append_range(setup.flags, extensionFlags_);
  const bool asExtension = !build.complete && !torchIncludes_.empty();
  // Also a file that includes only Python.h may name its module so.
  if (asExtension) setup.flags.push_back("-DTORCH_EXTENSION_NAME=" + std::string(kExtensionName));
  setup.flags.push_back(
      "-std=" +
      std::max(build.standard, asExtension ? extensionStandard(torchIncludes_.front()) : ""));
  setup.flags.push_back("--cuda-gpu-arch=" + build.architecture);
  // Clang does not say that the code is for one architecture alone, such as sm_90a.
  if (llvm::StringRef number = build.architecture; number.consume_back("a"))
    for (const std::string name : {"__CUDA_ARCH_SPECIFIC__", "__CUDA_ARCH_FAMILY_SPECIFIC__"})
      setup.flags.push_back("-D" + name + "=" + number.split('_').second.str() + "0");
  SetupChoice choice{setup, {flagsBeyond(setup.flags, build.preprocessor), build.searchOnly}};

  const SourceScan::Include *heavy = heavyInclude(scan, torchIncludes_);
  if (!heavy) return choice;
  choice.shared.preamble += "#include <" + heavy->header + ">\n";
  choice.additions.leadingMacros = heavy->macroNames;
  choice.preambleWithMacros = heavy->macroText + choice.shared.preamble;
  if (heavy->header == kExtensionHeader) choice.shared.preamble += "#include <cutriage_warm.h>\n";
  return choice;
}

}  // namespace cutriage
