#include "analyzer/frontend/compiler.h"

#include <functional>

#include "analyzer/frontend/diagnostics.h"
#include "analyzer/frontend/fenced_files.h"
#include "analyzer/frontend/macro_limits.h"
#include "analyzer/frontend/macro_shield.h"
#include "analyzer/frontend/nvcc_macro.h"
#include "analyzer/frontend/plain_bindings.h"
#include "analyzer/frontend/program.h"
#include "analyzer/frontend/saved_headers.h"
#include "analyzer/frontend/source_scan.h"
#include "clang/AST/ASTConsumer.h"
#include "clang/AST/GlobalDecl.h"
#include "clang/Basic/Stack.h"
#include "clang/CodeGen/ModuleBuilder.h"
#include "clang/Driver/CreateInvocationFromArgs.h"
#include "clang/Frontend/CompilerInstance.h"
#include "clang/Frontend/FrontendAction.h"
#include "clang/Lex/PreprocessorOptions.h"
#include "clang/Parse/Parser.h"
#include "clang/Sema/EnterExpressionEvaluationContext.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/Module.h"

namespace cutriage {
namespace {

using namespace clang;

/// nvcc neither constructs nor destroys a shared variable, and Clang refuses one that needs it. The
/// CUDA library's own types for shared memory are meant to start uninitialized.
void dropSharedConstructor(TagDecl &tag) {
  auto *record = dyn_cast<CXXRecordDecl>(&tag);
  if (!record || !llvm::is_contained({"barrier", "pipeline_shared_state"}, record->getName()) ||
      !StringRef(record->getQualifiedNameAsString()).starts_with("cuda::"))
    return;
  for (CXXConstructorDecl *constructor : record->ctors())
    if (constructor->isDefaultConstructor()) constructor->setTrivial(true);
  for (CXXMethodDecl *method : record->methods())
    if (isa<CXXDestructorDecl>(method)) method->setTrivial(true);
}

/// Feeds the code generator: the headers at once, and the kernel only when it is known to compile.
class Consumer : public ASTConsumer {
 public:
  Consumer(CompilerInstance &instance, llvm::LLVMContext &context)
      : generator(CreateLLVMCodeGen(instance, "kernel", context)) {}

  void Initialize(ASTContext &context) override { generator->Initialize(context); }
  bool HandleTopLevelDecl(DeclGroupRef group) override {
    if (inKernel) declarations.insert(declarations.end(), group.begin(), group.end());
    feed([this, group] { generator->HandleTopLevelDecl(group); });
    return true;
  }
  /// What Clang loads of saved headers, whenever it needs it.
  void HandleInterestingDecl(DeclGroupRef group) override {
    feed([this, group] { generator->HandleTopLevelDecl(group); });
  }
  void HandleInlineFunctionDefinition(FunctionDecl *function) override {
    feed([this, function] { generator->HandleInlineFunctionDefinition(function); });
  }
  void HandleTagDeclDefinition(TagDecl *tag) override {
    dropSharedConstructor(*tag);
    feed([this, tag] { generator->HandleTagDeclDefinition(tag); });
  }
  void HandleCXXStaticMemberVarInstantiation(VarDecl *variable) override {
    feed([this, variable] { generator->HandleCXXStaticMemberVarInstantiation(variable); });
  }

  /// Most of PyTorch's inline host code can neither fail for a kernel nor say anything about it.
  bool shouldSkipFunctionBody(Decl *declaration) override {
    const FunctionDecl *function = declaration->getAsFunction();
    if (inKernel || !function || function->hasAttr<CUDADeviceAttr>()) return false;
    const SourceManager &sources = function->getASTContext().getSourceManager();
    const StringRef header = sources.getFilename(sources.getExpansionLoc(function->getLocation()));
    if (header.contains("/torch/csrc/api/")) return true;
    return !function->isTemplated() &&
           (header.contains("/torch/csrc/") || header.contains("/ATen/ops/") ||
            header.contains("/ATen/core/") || header.contains("/pybind11/"));
  }

  std::unique_ptr<CodeGenerator> generator;
  bool inKernel = false;
  std::vector<Decl *> declarations;
  std::vector<std::function<void()>> held;

 private:
  template <typename Event>
  void feed(Event event) {
    if (inKernel)
      held.emplace_back(event);
    else
      event();
  }
};

struct Action : ASTFrontendAction {
  std::unique_ptr<ASTConsumer> CreateASTConsumer(CompilerInstance &instance, StringRef) override {
    auto made = std::make_unique<Consumer>(instance, context);
    consumer = made.get();
    return made;
  }
  llvm::LLVMContext context;
  Consumer *consumer = nullptr;
};

/// nvcc does not expand macros in `#pragma unroll`.
struct UnrollWatcher : PPCallbacks {
  UnrollWatcher(ErrorCollector &collector, SourceScan scan)
      : collector(collector), scan(std::move(scan)) {}

  void MacroExpands(const Token &name, const MacroDefinition &, clang::SourceRange,
                    const MacroArgs *) override {
    const Positions &positions = collector.positions;
    const auto [file, offset] = positions.sources->getDecomposedLoc(name.getLocation());
    for (const auto &[begin, end] : scan.unrollCounts) {
      if (file != positions.file || offset < begin || offset >= end) continue;
      const SourceLocation start = positions.sources->getLocForStartOfFile(file);
      const cutriage::SourceRange directive{positions.of(start.getLocWithOffset(begin)),
                                            positions.of(start.getLocWithOffset(end))};
      collector.errors.push_back(
          {.kind = CompileError::Kind::UndeclaredName,
           .pos = positions.of(name.getLocation()),
           .message = "'" + name.getIdentifierInfo()->getName().str() +
                      "' is a macro, and nvcc does not expand macros in #pragma unroll",
           .repair = {{directive, "#pragma unroll"}}});
    }
  }

  ErrorCollector &collector;
  SourceScan scan;
};

/// To nvcc a plain lambda in host code is host code. Clang makes it __host__ __device__, and would
/// pick device overloads in it. Called between tokens, this undoes that before the body is read.
void keepLambdaOnHost(Sema &sema) {
  auto *lambda = dyn_cast<CXXMethodDecl>(sema.CurContext);
  if (!lambda || !lambda->getParent()->isLambda()) return;
  const auto *device = lambda->getAttr<CUDADeviceAttr>();
  const auto *outer = dyn_cast<FunctionDecl>(lambda->getParent()->getDeclContext());
  if (device && device->isImplicit() && outer && !outer->hasAttr<CUDADeviceAttr>() &&
      !isKernel(*outer))
    lambda->dropAttr<CUDADeviceAttr>();
}

void askForPlainIr(CodeGenOptions &options) {
  options.DebugColumnInfo = true;
  options.DebugCompilationDir = "/";
  options.DisableO0ImplyOptNone = true;
  options.setInlining(CodeGenOptions::NormalInlining);
  options.DiscardValueNames = false;
}

/// The dialect declares warpSize with no value, so that it is no constant expression.
void defineWarpSize(llvm::Module &module) {
  llvm::GlobalVariable *variable = module.getNamedGlobal("warpSize");
  if (!variable) return;
  llvm::Constant *value = llvm::ConstantInt::get(variable->getValueType(), 32);
  variable->setInitializer(value);
  variable->setConstant(true);
  variable->setExternallyInitialized(false);
  std::vector<llvm::User *> users(variable->user_begin(), variable->user_end());
  while (!users.empty()) {
    llvm::User *user = users.back();
    users.pop_back();
    if (isa<llvm::ConstantExpr>(user)) llvm::append_range(users, user->users());
    if (auto *load = dyn_cast<llvm::LoadInst>(user); load && load->getType() == value->getType()) {
      load->replaceAllUsesWith(value);
      load->eraseFromParent();
    }
  }
}

/// nvcc takes an extern variable of a known size for a definition.
void defineSizedExterns(llvm::Module &module) {
  constexpr unsigned kSharedSpace = 3;
  for (llvm::GlobalVariable &variable : module.globals()) {
    llvm::Type *type = variable.getValueType();
    if (!variable.isDeclaration() || variable.getAddressSpace() != kSharedSpace ||
        !type->isSized() || type->isEmptyTy())
      continue;
    variable.setInitializer(llvm::UndefValue::get(type));
    variable.setLinkage(llvm::GlobalValue::InternalLinkage);
  }
}

/// Such as "2,1,1".
std::string sizesOf(const CUDAClusterDimsAttr &cluster, const ASTContext &context) {
  const auto along = [&](const Expr *size) {
    return size ? size->EvaluateKnownConstInt(context).getExtValue() : 1;
  };
  return llvm::formatv("{0},{1},{2}", along(cluster.getX()), along(cluster.getY()),
                       along(cluster.getZ()));
}

}  // namespace

struct Compiler::State {
  std::string preamble;
  std::string key;  ///< Of the saved headers.
  bool isLoaded = false;
  unsigned loadedDeclarations = 0;
  std::vector<Path> headers;
  Additions additions;
  llvm::IntrusiveRefCntPtr<FencedFiles> files = llvm::makeIntrusiveRefCnt<FencedFiles>();
  ErrorCollector collector;
  Action action;
  std::unique_ptr<CompilerInstance> instance;
  std::unique_ptr<Parser> parser;
  std::optional<Program> program;
  Sema::ModuleImportState imports = Sema::ModuleImportState::NotACXX20Module;
  SourceLocation pause;  ///< The last token of the preamble, at which the parser waits.

  /// False at the end of the input.
  bool parseDeclaration() {
    Parser::DeclGroupPtrTy group;
    if (parser->ParseTopLevelDecl(group, imports)) return false;
    if (group) action.consumer->HandleTopLevelDecl(group.get());
    return true;
  }

  bool isForDevice() const { return instance->getLangOpts().CUDAIsDevice; }

  llvm::Expected<llvm::Module &> emit(const std::string &what) {
    // The generator does nothing after an error, even one that nvcc does not share.
    instance->getDiagnostics().Reset(/*soft=*/true);
    action.consumer->inKernel = false;
    for (const auto &event : action.consumer->held) event();
    action.consumer->generator->HandleTranslationUnit(instance->getASTContext());
    if (llvm::Module *module = action.consumer->generator->GetModule()) return *module;
    return failure("Clang made no " + what +
                   (collector.errors.empty() ? "" : ": " + collector.errors.front().message));
  }

  void parsePreamble() {
    const SourceManager &sources = instance->getSourceManager();
    pause = sources.getLocForEndOfFile(sources.getMainFileID()).getLocWithOffset(-2);
    Sema &sema = instance->getSema();
    parser = std::make_unique<Parser>(instance->getPreprocessor(), sema,
                                      /*SkipFunctionBodies=*/isForDevice());
    instance->getPreprocessor().EnterMainSourceFile();
    if (isLoaded) sema.getASTContext().getExternalSource()->StartTranslationUnit(action.consumer);
    parser->Initialize();
    sema.ActOnStartOfTranslationUnit();
    while (parser->getCurToken().getLocation() != pause && parseDeclaration()) {
    }

    // Clang leaves this work to the end of the file: do it once, and not for every kernel.
    do sema.PerformPendingInstantiations();
    while (sema.DefineUsedVTables());
    sema.DeclsToCheckForDeferredDiags.clear();
    sema.UndefinedButUsed.clear();
    sema.UnusedFileScopedDecls.erase(sema.UnusedFileScopedDecls.begin(nullptr),
                                     sema.UnusedFileScopedDecls.end());
  }

  /// Reads the preamble from its text, or from what was saved of it.
  bool start(const CompilerInvocation &given, const std::string &text,
             const std::optional<SavedHeaders> &saved) {
    auto invocation = std::make_shared<CompilerInvocation>(given);
    for (const auto &entry : invocation->getHeaderSearchOpts().UserEntries)
      files->allowIncludePath(entry.Path);
    isLoaded = saved.has_value();
    if (saved) {
      files->allowFile(saved->tree);
      invocation->getPreprocessorOpts().ImplicitPCHInclude = saved->tree;
      // The key and the hashes have said that it fits, also where Clang would refuse what nvcc
      // takes.
      invocation->getPreprocessorOpts().DisablePCHOrModuleValidation =
          DisableValidationForModuleKind::PCH;
      invocation->getPreprocessorOpts().AllowPCHWithCompilerErrors = true;
    }

    // The first empty declaration ends whatever came before; the parser looks ahead to the second.
    preamble = (saved ? "" : text) + "\n;\n;\n";
    const FrontendInputFile input(llvm::MemoryBufferRef(preamble, "preamble.cu"),
                                  invocation->getFrontendOpts().Inputs.front().getKind());
    instance = std::make_unique<CompilerInstance>(invocation);
    instance->setVirtualFileSystem(files);
    instance->createDiagnostics(&collector, /*ShouldOwnClient=*/false);
    if (!instance->createTarget() || !action.BeginSourceFile(*instance, input)) return false;
    if (saved) instance->getPreprocessor().setPredefines("");
    instance->createSema(TU_Complete, nullptr);
    shieldOwnHeaders(instance->getPreprocessor());
    parsePreamble();
    headers = saved ? saved->headers : files->opened();
    return true;
  }
};

Compiler::Compiler(std::unique_ptr<State> state) : state_(std::move(state)) {}
Compiler::~Compiler() = default;

llvm::Expected<std::unique_ptr<Compiler>> Compiler::warmUp(const CompilerSetup &setup) {
  noteBottomOfStack();
  std::vector<const char *> arguments = {"/usr/bin/clang++"};
  for (const std::string &flag : setup.flags) arguments.push_back(flag.c_str());
  arguments.push_back("preamble.cu");
  const std::unique_ptr<CompilerInvocation> invocation = createInvocation(arguments);
  if (!invocation) return failure("Clang refused its flags");
  invocation->getCodeGenOpts().setDebugInfo(llvm::codegenoptions::DebugLineTablesOnly);
  if (invocation->getLangOpts().CUDAIsDevice) askForPlainIr(invocation->getCodeGenOpts());

  const std::string key = keyOfParse(*invocation, setup.preamble);
  // Another process may remove the saved headers before they are open.
  for (auto saved = findSavedHeaders(key);; saved.reset()) {
    auto state = std::make_unique<State>();
    state->key = key;
    if (state->start(*invocation, setup.preamble, saved))
      return std::unique_ptr<Compiler>(new Compiler(std::move(state)));
    if (!saved) return failure("Clang did not start");
  }
}

bool Compiler::isWorthSaving() const {
  return !state_->isLoaded && state_->collector.errors.empty() && hole().empty();
}

llvm::Error Compiler::save() { return saveHeaders(*state_->instance, state_->key, headers()); }

bool Compiler::loadMore() {
  return loadMoreDeclarations(*state_->instance, state_->loadedDeclarations);
}

const std::vector<Path> &Compiler::headers() const { return state_->headers; }

Additions Compiler::add(Additions additions) {
  state_->additions = std::move(additions);
  return clashesWith(state_->instance->getPreprocessor(), headers(), state_->additions);
}

std::string Compiler::preambleError() const {
  const std::vector<CompileError> &errors = state_->collector.errors;
  return errors.empty() ? "" : errors.front().message;
}

llvm::Expected<CompileFacts> Compiler::compile(const Path &path, const std::string &source) {
  noteBottomOfStack();
  const SourceScan scan = scanSource(source);
  CompileFacts facts{.lineAfterIncludes = scan.lineAfterIncludes};
  for (const SourceScan::Include &include : scan.includes) facts.includes.push_back(include.header);
  if (const std::string error = preambleError(); !error.empty()) {
    facts.errors = {
        {.kind = CompileError::Kind::Syntax,
         .pos = {1, 1},
         .message = "a flag, or a macro defined before the includes, breaks a header: " + error}};
    return facts;
  }

  CompilerInstance &instance = *state_->instance;
  SourceManager &sources = instance.getSourceManager();
  state_->files->allowKernel(path);
  for (const std::string &flag : state_->additions.flags)
    state_->files->allowIncludePath(folderOfFlag(flag).str());
  const FileEntryRef entry =
      instance.getFileManager().getVirtualFileRef(path.native(), scan.adapted.size(), 0);
  sources.overrideFileContents(entry, llvm::MemoryBuffer::getMemBufferCopy(scan.adapted));
  // A quoted #include asks the header search about the file that holds it.
  instance.getPreprocessor().getHeaderSearchInfo().getFileInfo(entry);
  const FileID file = sources.createFileID(entry, state_->pause, SrcMgr::C_User);

  ErrorCollector &collector = state_->collector;
  collector.positions = {&sources, file};
  Consumer &consumer = *state_->action.consumer;
  consumer.inKernel = true;
  instance.getPreprocessor().addPPCallbacks(std::make_unique<UnrollWatcher>(collector, scan));
  limitMacros(instance.getPreprocessor(), file);
  defineNvccForUserCode(instance.getPreprocessor());
  instance.getPreprocessor().setTokenWatcher(
      [&sema = instance.getSema()](const Token &) { keepLambdaOnHost(sema); });
  instance.getPreprocessor().EnterSourceFile(file, nullptr, state_->pause);
  applyAdditions(instance.getPreprocessor(), state_->pause, state_->additions);
  do {
    if (state_->parser->getCurToken().is(tok::eof) && state_->isForDevice())
      skipPlainBindings(instance.getSema());
  } while (state_->parseDeclaration());
  if (const Path &refused = state_->files->refused(); !refused.empty())
    return llvm::make_error<RefusedFile>(refused);

  facts.errors = std::exchange(collector.errors, {});
  const Program &program =
      state_->program.emplace(context(), collector.positions, consumer.declarations);
  if (facts.errors.empty() && state_->isForDevice()) {
    checkNvccLimits(program, [this](const NamedDecl *kernel) { return deviceName(kernel); }, facts);
    findUnresolvedSymbols(program, facts);
    findDispatchesOnType(program, facts);
    facts.rewrites = findRewrites(program);
    facts.deviceFunctions = outlineDeviceFunctions(program);
  }
  facts.compiles = facts.errors.empty();
  return facts;
}

const Program *Compiler::program() const { return state_->program ? &*state_->program : nullptr; }
const std::string &Compiler::hole() const { return state_->collector.hole; }
ASTContext &Compiler::context() { return state_->instance->getASTContext(); }
FileID Compiler::file() const { return state_->collector.positions.file; }

const Decl &Compiler::firstDeclaration() const {
  // It is the empty one at which the parser has paused.
  return *state_->action.consumer->declarations.front();
}

std::string Compiler::deviceName(const NamedDecl *declaration) {
  CodeGenerator &generator = *state_->action.consumer->generator;
  if (const auto *function = dyn_cast<FunctionDecl>(declaration))
    return generator.GetMangledName(GlobalDecl(function)).str();
  return generator.GetMangledName(GlobalDecl(cast<VarDecl>(declaration))).str();
}

llvm::Expected<llvm::Module &> Compiler::emitDeviceCode() {
  auto module = state_->emit("device code");
  if (!module) return module;
  defineWarpSize(*module);
  defineSizedExterns(*module);
  // Clang passes `__cluster_dims__` on only for other GPUs.
  for (const FunctionDecl *function : state_->program->functions)
    if (const auto *cluster = function->getAttr<CUDAClusterDimsAttr>())
      if (llvm::Function *kernel = module->getFunction(deviceName(function)))
        kernel->addFnAttr("nvvm.cluster_dim", sizesOf(*cluster, context()));
  return module;
}

llvm::Expected<llvm::Module &> Compiler::emitHostCode(const Path &deviceImage) {
  state_->files->allowKernel(deviceImage);
  state_->instance->getCodeGenOpts().CudaGpuBinaryFileName = deviceImage;
  return state_->emit("host code");
}

}  // namespace cutriage
