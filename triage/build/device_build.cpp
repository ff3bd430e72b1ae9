#include "triage/build/device_build.h"

#include <cstdlib>

#include "llvm/ADT/STLExtras.h"
#include "llvm/Demangle/Demangle.h"
#include "llvm/Object/ObjectFile.h"
#include "triage/build/members.h"
#include "triage/build/ptx.h"
#include "triage/build/unit.h"

namespace cutriage {
namespace {

using llvm::StringRef;

/// With its template arguments.
std::string functionName(const std::string &symbol) {
  llvm::ItaniumPartialDemangler demangler;
  if (demangler.partialDemangle(symbol.c_str())) return symbol;
  const std::unique_ptr<char, decltype(&std::free)> name(
      demangler.getFunctionName(nullptr, nullptr), &std::free);
  return name ? name.get() : symbol;
}

/// Without its launches, nothing else would instantiate a kernel that is a template.
std::string usesOfKernels(const PtxSymbols &symbols, StringRef space) {
  std::string text = "void cutriage_use(void **kernel) {\n";
  for (const auto &[name, stub] : symbols)
    if (isKernelStub(stub) && StringRef(name).contains(space))
      text += "  *kernel++ = (void *)" + functionName(name) + ";\n";
  return text + "}\n";
}

/// The host code registers every symbol of its batch with the CUDA runtime.
llvm::Error addStubs(const PtxSymbols &symbols, StringRef space, std::string &ptx) {
  const PtxSymbols built = symbolsOfPtx(ptx);
  for (const auto &[name, stub] : symbols) {
    if (built.contains(name)) continue;
    // The kernel of a library, such as Thrust, may be this member's to launch.
    if (StringRef(name).contains(space) ||
        (isKernelStub(stub) && !memberNamedIn(name) && !StringRef(name).contains("EmptyKernel")))
      return failure("the device code alone lacks " + llvm::demangle(name));
    ptx += stub + "\n";
  }
  return llvm::Error::success();
}

llvm::Expected<std::string> compileImage(const Path &folder, const std::string &source,
                                         const Build &original, const Recipe &recipe,
                                         const BuildTools &compiler) {
  const auto symbols = BuildCache::symbolsOf(original.library);
  if (!symbols) return failure(original.library, "its device symbols are not in the cache");
  const auto nvcc = [&](const char *input, const std::string &text,
                        std::vector<std::string> arguments) -> llvm::Expected<std::string> {
    if (auto error = writeFileAtomically(folder / input, text)) return error;
    arguments.insert(arguments.begin(), {compiler.cuda.nvcc, input, "-o", "output"});
    llvm::append_range(arguments, nvccFlags(compiler, recipe));
    if (auto error = runTool(compiler, arguments, folder).takeError()) return error;
    return readFile(folder / "output");
  };
  const std::string space = namespaceOfModule(original.moduleName);
  auto ptx =
      nvcc("unit.cu", macroLines(recipe) + source + usesOfKernels(*symbols, space), {"--ptx"});
  if (!ptx) return ptx.takeError();
  if (auto error = addStubs(*symbols, space, *ptx)) return error;
  // Compressed, it fits into the place of the old one even where the patch adds code.
  return nvcc("unit.ptx", *ptx, {"--fatbin", "-Xfatbin=-compress-all"});
}

llvm::Error replaceImage(std::string &library, const std::string &image) {
  auto object = llvm::object::ObjectFile::createObjectFile({library, "library"});
  if (!object) return object.takeError();
  for (const auto &section : (*object)->sections()) {
    if (llvm::expectedToOptional(section.getName()) != ".nv_fatbin") continue;
    const auto old = llvm::expectedToOptional(section.getContents());
    if (!old || old->size() < image.size()) break;
    library.replace(old->data() - library.data(), old->size(),
                    image + std::string(old->size() - image.size(), '\0'));
    return llvm::Error::success();
  }
  return failure("the library has no room for the new device code");
}

}  // namespace

llvm::Expected<Build> rebuildDeviceCode(const Build &original, const std::string &patched,
                                        const Recipe &recipe, const BuildTools &compiler,
                                        HeaderIndex &headers) {
  if (!original.batched) return failure("only a batch tells whose each symbol is");
  if (StringRef(patched).contains("class_<"))
    return failure("pybind11 lets a process bind a class only once");
  const auto source = deviceSource(patched, namespaceOfModule(original.moduleName), headers);
  if (!source) return failure("a header of the device code cannot be had");
  auto scratch = ScratchFolder::createInCache();
  if (!scratch) return scratch.takeError();
  auto image = compileImage(scratch->path(), *source, original, recipe, compiler);
  if (!image) return image.takeError();
  auto library = readFile(original.library);
  if (!library) return library.takeError();
  if (auto error = replaceImage(*library, *image)) return error;
  const Path copy = scratch->path() / "patched.so";
  if (auto error = writeFileAtomically(copy, *library)) return error;
  // pybind11 remembers a module by its full name, and Python looks only for the last part.
  return Build{.library = copy,
               .moduleName = "patch" + sha256(*image).substr(0, 16) + "." + original.moduleName,
               .batched = true,
               .folder = std::make_shared<ScratchFolder>(std::move(*scratch))};
}

}  // namespace cutriage
