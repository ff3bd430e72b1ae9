#include "corpus/discover.h"

#include <map>
#include <unordered_set>

#include "corpus/embedded_tasks.h"
#include "corpus/info.h"
#include "corpus/layout.h"
#include "corpus/run_folder.h"
#include "corpus/side_file.h"
#include "corpus/solution.h"
#include "corpus/table.h"
#include "corpus/task_index.h"
#include "corpus/walk.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"
#include "support/limits.h"
#include "support/text.h"

namespace cutriage {
namespace {

namespace fs = std::filesystem;

bool hasExtension(const Path &path, llvm::StringRef extension) {
  return llvm::StringRef(path.native()).ends_with_insensitive(extension);
}

/// Tables that we do not read. A folder search names them.
constexpr llvm::StringRef kOtherTables[] = {
    ".xlsx",     ".xls",     ".ods",     ".arrow",  ".feather", ".jsonl.zst", ".jsonl.bz2",
    ".jsonl.xz", ".csv.zst", ".csv.bz2", ".csv.xz", ".csv.zip", ".parquet.gz"};
constexpr llvm::StringRef kOtherData[] = {".json", ".gz", ".zip", ".tar", ".zst", ".bz2", ".xz"};

bool hasAnyExtension(const Path &path, llvm::ArrayRef<llvm::StringRef> extensions) {
  return llvm::any_of(extensions, [&](llvm::StringRef each) { return hasExtension(path, each); });
}

/// Whether a kernel is for the backward pass, by the name that it binds.
bool bindsBackward(const Case &kernel) {
  const std::string text = llvm::expectedToOptional(readBytes(kernel)).value_or("");
  return llvm::StringRef(text).contains("\"backward\"") &&
         !llvm::StringRef(text).contains("\"forward\"");
}

/// A robust-kbench task is a folder with a file for each pass.
Path passOf(const Path &folder, const Case &kernel) {
  const Path backward = folder / "func_backward.py";
  const bool isBackward = !fileStamp(backward).empty() &&
                          (fileStamp(folder / "func_forward.py").empty() || bindsBackward(kernel));
  return isBackward ? backward : folder / "func_forward.py";
}

bool isTaskFolder(const Path &folder) {
  return !fileStamp(folder / "func_forward.py").empty() ||
         !fileStamp(folder / "func_backward.py").empty();
}

class Finder {
 public:
  Finder(const Inputs &inputs, llvm::function_ref<void(Case)> take)
      : inputs_(inputs), take_(take) {}

  Discovery run() {
    for (const Path &path : inputs_.paths)
      if (auto error = addPath(path)) found_.problems.push_back(llvm::toString(std::move(error)));
    return std::move(found_);
  }

 private:
  llvm::Error addPath(const Path &path) {
    std::error_code code;
    if (fs::is_directory(path, code)) return addFolder(path);
    if (code) {
      const auto [table, row] = llvm::StringRef(path.native()).rsplit('#');
      size_t number = 0;
      if (isTable(table.str()) && !row.getAsInteger(10, number))
        return addTable(table.str(), number);
      return failure(path, "cannot read", code);
    }
    if (isTable(path)) return addTable(path);
    if (hasAnyExtension(path, kOtherTables) || hasAnyExtension(path, kOtherData))
      return failure(path,
                     "not CUDA source; give a .cu file, a .py candidate, a table (.parquet; .csv, "
                     ".tsv or .jsonl, plain or gzipped), or a folder that holds some");
    addFile(path);
    return llvm::Error::success();
  }

  llvm::Error addFolder(const Path &folder) {
    std::vector<llvm::StringRef> endings = {".cu", ".py"};
    llvm::append_range(endings, tableEndings());
    llvm::append_range(endings, kOtherTables);
    std::vector<std::string> files = filesUnder(folder, endings, found_.problems);
    std::erase_if(files, [](const Path &file) {
      return hasExtension(file, kSideSuffix) ||
             (hasExtension(file, ".py") && !referenceOf(file) && !looksLikeCandidate(file));
    });
    const auto isKernel = [](const Path &file) { return hasAnyExtension(file, {".cu", ".py"}); };
    std::vector<llvm::StringRef> kernels;
    for (const std::string &file : files)
      if (isKernel(file)) kernels.emplace_back(file);
    llvm::sort(kernels);

    bool any = !kernels.empty();
    std::map<std::string, std::vector<std::string>> leftOut;  // By the reason.
    for (const Path file : files) {
      if (isKernel(file)) {
        addFile(file);
        continue;
      }
      const auto leaveOut = [&](const std::string &reason) {
        leftOut[reason].push_back(file.lexically_relative(folder));
      };
      const std::string beside = file.parent_path() / "";
      const auto next = llvm::lower_bound(kernels, beside);
      const auto addRow = [&](Case row) { add(std::move(row)); };
      if (!isTable(file)) {
        leaveOut("in a format that is not read (CSV is)");
      } else if (next != kernels.end() && next->starts_with(beside)) {
        // It describes them, or repeats them.
        if (!isNamed(file)) leaveOut("beside kernel files (name a table to read its rows)");
      } else if (auto rows = readTable(file, wantedTasks(), found_.problems, addRow)) {
        if (*rows == 0) leaveOut("with no row of " + kCodeColumn.str());
        any = any || *rows != 0;
      } else {
        // Among kernels it may be any table, which nobody asked for.
        (kernels.empty() ? found_.problems : found_.warnings)
            .push_back(llvm::toString(rows.takeError()));
      }
    }
    for (const auto &[reason, tables] : leftOut)
      found_.warnings.push_back(folder.string() + ": left out " + counted(tables.size(), "table") +
                                " " + reason + ": " + llvm::join(tables, ", "));
    if (any) return llvm::Error::success();
    return failure(folder, "the folder holds no .cu file, candidate or table of kernels");
  }

  bool isNamed(const Path &table) const {
    return llvm::any_of(inputs_.paths, [&](const Path &path) {
      std::error_code ignored;
      return isTable(path) && fs::equivalent(path, table, ignored);
    });
  }

  llvm::Error addTable(const Path &table, std::optional<size_t> only = std::nullopt) {
    bool any = false;
    auto rows = readTable(table, wantedTasks(), found_.problems, [&](Case row) {
      if (only && row.row->number != *only) return;
      any = true;
      add(std::move(row));
    });
    if (!rows) return rows.takeError();
    if (*rows == 0)
      return failure(table, "the table has no row with the column " + kCodeColumn.str());
    if (!any) return failure(table, "the table has no row " + std::to_string(*only));
    return llvm::Error::success();
  }

  void addFile(const Path &path) { add(hasExtension(path, ".py") ? candidate(path) : cuda(path)); }

  void add(Case kernel) {
    if (inputs_.paths.size() > 1 &&
        !seen_.insert(fs::absolute(kernel.path).lexically_normal()).second)
      return;
    chooseTask(kernel);
    take_(std::move(kernel));
  }

  EmbeddedTasks *wantedTasks() {
    return inputs_.embeddedTasks && inputs_.task.empty() ? &embedded_ : nullptr;
  }

  std::shared_ptr<SideFile> sideFileBeside(const Path &file) {
    const Path path = file.parent_path() / ("labels" + kSideSuffix.str());
    std::shared_ptr<SideFile> &shared = sideFiles_[path];
    if (!shared) shared = std::make_shared<SideFile>(path);
    return shared;
  }

  Case candidate(const Path &path) {
    Case kernel{.path = path,
                .taskPath = referenceOf(path),
                .level = levelInPath(path),
                .isCandidate = true,
                .sideFile = sideFileBeside(path)};
    if (kernel.taskPath)
      kernel.taskName = folderName(path);
    else if (const std::optional<unsigned> problem = candidateName(path).problem)
      kernel.taskName = "problem_" + std::to_string(*problem);
    return kernel;
  }

  Case cuda(const Path &path) {
    Case kernel{.path = path, .taskName = taskFolderName(path), .level = levelOf(path)};
    const Path infoPath = path.parent_path() / (path.stem().string() + kInfoSuffix.str());
    if (!kernel.taskName.empty() || !fileStamp(infoPath).empty()) {
      kernel.infoPath = infoPath;
    }
    if (kernel.infoPath && (kernel.taskName.empty() || wantedTasks() != nullptr)) {
      // A broken info JSON is reported where its label is read or written.
      const Info info = llvm::expectedToOptional(readInfo(infoPath)).value_or(Info{});
      if (kernel.taskName.empty()) kernel.taskName = info.taskName;
      if (wantedTasks() != nullptr) kernel.taskPath = embedded_.fileOf(info.task, kernel);
    }
    if (kernel.taskName.empty()) placeInRobustKbench(kernel);
    return kernel;
  }

  /// tasks/NAME/forward.cu beside its task, or highlighted/NAME/forward/kernel.cu.
  void placeInRobustKbench(Case &kernel) {
    Path folder = fs::absolute(kernel.path).lexically_normal().parent_path();
    if (!isTaskFolder(folder)) {
      if (folder.filename() != "forward" && folder.filename() != "backward") return;
      folder = folder.parent_path();
    }
    kernel.taskName = folder.filename();
    if (!kernel.infoPath) kernel.sideFile = sideFileBeside(kernel.path);
    for (const Path &task :
         {folder, folder.parent_path().parent_path() / "tasks" / kernel.taskName})
      if (!kernel.taskPath && isTaskFolder(task)) kernel.taskPath = passOf(task, kernel);
  }

  std::optional<Path> lookUp(const Path &folder, const Case &kernel) {
    const auto [index, isNewFolder] = indexes_.try_emplace(folder);
    if (isNewFolder) index->second = indexTasks(folder, found_.problems);
    const auto [known, isNew] =
        known_.try_emplace({folder, kernel.taskName, kernel.level, kernel.isCandidate});
    if (isNew)
      known->second = findTask(index->second, kernel.taskName, kernel.level, kernel.isCandidate);
    const std::optional<Path> &task = known->second;
    if (task && !kernel.isCandidate && task->filename() == "func_forward.py")
      return passOf(task->parent_path(), kernel);
    return task;
  }

  /// What the user names wins over what the corpus brings.
  void chooseTask(Case &kernel) {
    if (!inputs_.task.empty()) {
      kernel.taskPath = isTaskFolder(inputs_.task) ? passOf(inputs_.task, kernel) : inputs_.task;
      return;
    }
    std::optional<Path> folder = inputs_.taskFolder;
    if (folder->empty())
      folder = kernel.isCandidate && !kernel.taskPath ? tasksOfRun(kernel.path) : std::nullopt;
    if (folder) {
      if (kernel.taskName.empty()) kernel.taskName = kernel.path.stem();
      // Each GPU's folder may have a reference of this name, and the solution's own is meant.
      if (auto task = lookUp(*folder, kernel); task && !(kernel.taskPath && isReference(*task)))
        kernel.taskPath = std::move(task);
    }
    if (!kernel.taskPath && kernel.infoPath && inputs_.embeddedTasks)
      kernel.taskPath = embedded_.inLevel(kernel);
    if (kernel.taskPath && kernel.isCandidate) kernel.taskName = nameOfTask(*kernel.taskPath);
    if (!kernel.taskPath && !inputs_.taskFolder.empty())
      found_.problems.push_back(kernel.path.string() + ": " + inputs_.taskFolder.string() +
                                " holds no task " + kernel.taskName + ".py; going on without one");
  }

  const Inputs &inputs_;
  const llvm::function_ref<void(Case)> take_;
  Discovery found_;
  EmbeddedTasks embedded_{found_.warnings};
  std::unordered_set<std::string> seen_;
  std::map<Path, std::shared_ptr<SideFile>> sideFiles_;
  std::map<std::string, std::vector<TaskFile>> indexes_;
  std::map<std::tuple<std::string, std::string, std::optional<unsigned>, bool>, std::optional<Path>>
      known_;
};

}  // namespace

llvm::Expected<Discovery> discover(const Inputs &inputs) {
  std::vector<Case> cases;
  auto found = discover(inputs, [&](Case kernel) { cases.push_back(std::move(kernel)); });
  if (found) found->cases = std::move(cases);
  return found;
}

llvm::Expected<Discovery> discover(const Inputs &inputs, llvm::function_ref<void(Case)> take) {
  if (!inputs.task.empty() && !isTaskFolder(inputs.task))
    if (auto error = readFile(inputs.task, kMostSourceBytes).takeError()) return error;
  if (std::error_code code;
      !inputs.taskFolder.empty() && !fs::is_directory(inputs.taskFolder, code))
    return failure(inputs.taskFolder, "not a folder of tasks",
                   code ? code : std::make_error_code(std::errc::not_a_directory));
  return Finder(inputs, take).run();
}

}  // namespace cutriage
