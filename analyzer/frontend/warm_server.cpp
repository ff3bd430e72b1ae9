#include "analyzer/frontend/warm_server.h"

#include <fcntl.h>
#include <link.h>
#include <malloc.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include <chrono>
#include <csignal>
#include <fstream>
#include <future>
#include <map>
#include <span>

#include "analyzer/frontend/compiler.h"
#include "analyzer/frontend/warm_channel.h"
#include "llvm/Support/Errno.h"
#include "llvm/Support/ErrorHandling.h"
#include "llvm/Support/thread.h"
#include "support/background.h"
#include "support/local_socket.h"

namespace cutriage {
namespace {

using Clock = std::chrono::steady_clock;
using namespace std::chrono_literals;

constexpr auto kIdleLimit = 15min;
/// Loading all of the saved headers takes seconds, which a process with fewer jobs would not gain
/// back.
constexpr unsigned kJobsBeforeLoading = 4;
constexpr std::chrono::milliseconds kCheckInterval = 2s;
/// Address space, of which the stack and malloc's arenas reserve much that they never touch.
constexpr uint64_t kJobMemoryBytes = uint64_t{2} << 30;
/// What most jobs allocate, and a size that malloc takes from its heap.
constexpr size_t kUsualJobBytes = 28 << 20, kTouchedBlockBytes = 64 << 10;
constexpr size_t kHugePageBytes = 2 << 20;
/// MADV_COLLAPSE, which older C libraries do not name.
constexpr int kAdviceToCollapse = 25;
constexpr std::string_view kOutOfMemory = "ran out of memory";
constexpr unsigned kJobStackBytes = 64 << 20;
/// A job waits for nothing, so only a starved or stopped one meets this limit.
constexpr unsigned kJobWallSeconds = 30 * 60;

int jobConnection = -1;
std::map<std::string, JobHandler> otherHandlers;

void dispatch(Compiler &compiler, JobHandler usual, const std::string &request,
              const Reply &reply) {
  for (const auto &[prefix, handler] : otherHandlers)
    if (request.starts_with(prefix)) return handler(compiler, request.substr(prefix.size()), reply);
  usual(compiler, request, reply);
}

[[noreturn]] void stopJob(std::string_view reason) {
  sendMessage(jobConnection, Message::Kind::Stopped, reason);
  _exit(1);
}

void onSignal(int number) {
  stopJob(number == SIGXCPU || number == SIGALRM ? "ran out of time" : "crashed");
}

void limitJobMemory() {
  uint64_t pages = 0;
  std::ifstream("/proc/self/statm") >> pages;
  const rlim_t bytes = pages * getpagesize() + kJobMemoryBytes;
  const rlimit limit{bytes, bytes};
  setrlimit(RLIMIT_AS, &limit);
  std::set_new_handler([] { refuseJob(kOutOfMemory); });
  llvm::install_bad_alloc_error_handler(
      [](void *, const char *, bool) { refuseJob(kOutOfMemory); });
}

void catchJobSignals() {
  static char spareStack[1 << 16];
  const stack_t stack{.ss_sp = spareStack, .ss_size = sizeof spareStack};
  sigaltstack(&stack, nullptr);
  struct sigaction action{};
  action.sa_handler = onSignal;
  action.sa_flags = SA_ONSTACK;
  for (const int number : {SIGSEGV, SIGBUS, SIGILL, SIGTRAP, SIGFPE, SIGABRT, SIGXCPU, SIGALRM})
    sigaction(number, &action, nullptr);
  llvm::install_fatal_error_handler([](void *, const char *, bool) { stopJob("crashed"); });
  alarm(kJobWallSeconds);
}

void answer(Compiler &compiler, JobHandler handler, int connection) {
  sendMessage(connection, Message::Kind::Accepted, compiler.preambleError());
  const std::optional<Message> additions = receiveMessage(connection);
  const std::optional<Message> request = receiveMessage(connection);
  if (!additions || !request) return;
  if (const Additions clashes = compiler.add(Additions::decode(additions->text)); !clashes.empty())
    return sendMessage(connection, Message::Kind::Clashes, clashes.encode());
  dispatch(compiler, handler, request->text,
           [&](const std::string &text) { sendMessage(connection, Message::Kind::Reply, text); });
  sendMessage(connection, Message::Kind::Finished);
}

/// Takes the page faults that would slow the job, for as long as that has not come.
void touchMemory(int channel) {
  std::vector<std::string> blocks;
  while (blocks.size() < kUsualJobBytes / kTouchedBlockBytes && !hasInput(channel))
    blocks.emplace_back(kTouchedBlockBytes, '\0');
  // A child has none of its parent's mappings of the program's code.
  dl_iterate_phdr(
      [](dl_phdr_info *program, size_t, void *waiting) {
        for (const auto &segment : std::span(program->dlpi_phdr, program->dlpi_phnum))
          if (segment.p_type == PT_LOAD && !hasInput(*static_cast<int *>(waiting)))
            // NOLINTNEXTLINE(performance-no-int-to-ptr): the loader gives a number
            madvise(reinterpret_cast<void *>(
                        llvm::alignDown(program->dlpi_addr + segment.p_vaddr, getpagesize())),
                    segment.p_filesz, MADV_POPULATE_READ);
        return 1;
      },
      &channel);
}

/// Waits for the connection of its job to come over the channel.
[[noreturn]] void runJob(Compiler &compiler, JobHandler handler, int channel) {
  std::promise<int> arrived;
  std::future<int> connection = arrived.get_future();
  // A new thread brings a deep stack, and a malloc arena that shares no page with the parent.
  llvm::thread(std::optional(kJobStackBytes), [&] {
    touchMemory(channel);
    const Parcel parcel = receiveParcel(channel);
    if (parcel.descriptors.empty()) _exit(0);
    arrived.set_value(jobConnection = dup(parcel.descriptors.front().get()));
    catchJobSignals();
    limitJobMemory();
    answer(compiler, handler, jobConnection);
  }).detach();
  // The client hangs up when it has the answer, or when it is killed and wants none.
  pollfd hangUp{.fd = connection.get()};
  llvm::sys::RetryAfterSignal(-1, poll, &hangUp, 1, -1);
  _exit(0);
}

class Server {
 public:
  Server(Descriptor listener, Path socket)
      : listener_(std::move(listener)), file_(std::move(socket)) {}

  void serve(const CompilerSetup &setup, JobHandler handler) {
    auto warmed = Compiler::warmUp(setup);
    if (!warmed) return refuseAll(toString(warmed.takeError()));
    // Taking Clang apart would only waste time.
    Compiler &compiler = *warmed->release();
    const std::string stamps = stampsOf(compiler);
    Descriptor saving = compiler.isWorthSaving() ? startSaving(compiler) : Descriptor();

    Clock::time_point checked = Clock::now();
    unsigned jobs = 0;
    Descriptor child;
    while (Descriptor connection = nextConnection()) {
      if (Clock::now() - checked > kCheckInterval) {
        if (stampsOf(compiler) != stamps) break;
        utimensat(AT_FDCWD, file_.path().c_str(), nullptr, 0);
        checked = Clock::now();
      }
      if (!peerIsThisUser(connection.get())) continue;
      // The first job waits, as a container may be stopped as soon as its command ends.
      if (!child || hasInput(child.get())) child = forkChild(compiler, handler, saving);
      sendWithDescriptors(child.get(), "+", {connection.get()});
      for (Descriptor *done : {&child, &saving, &connection}) done->close();
      if (++jobs >= kJobsBeforeLoading) loadWhileIdle(compiler);
      // Forking takes a tenth of a job's time, and so is done ahead.
      child = forkChild(compiler, handler);
    }
    retire();
  }

 private:
  static std::string stampsOf(const Compiler &compiler) {
    std::string stamps;
    for (const Path &header : compiler.headers()) stamps += fileStamp(header) + "\n";
    return stamps;
  }

  /// Returns a pipe that is closed when the child is done.
  Descriptor startSaving(Compiler &compiler) {
    int ends[2] = {-1, -1};
    if (pipe(ends) == 0 && fork() == 0) {
      listener_.close();
      // Without them, the next process only starts later.
      llvm::consumeError(compiler.save());
      _exit(0);
    }
    Descriptor(ends[1]).close();
    return Descriptor(ends[0]);
  }

  /// Returns the channel to it. It starts once `awaited` is closed.
  Descriptor forkChild(Compiler &compiler, JobHandler handler,
                       const Descriptor &awaited = Descriptor()) {
    int ends[2] = {-1, -1};
    if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0 && fork() == 0) {
      listener_.close();
      close(ends[0]);
      if (char none = 0; awaited) llvm::sys::RetryAfterSignal(-1, read, awaited.get(), &none, 1);
      runJob(compiler, handler, ends[1]);
    }
    Descriptor(ends[1]).close();
    return Descriptor(ends[0]);
  }

  void loadWhileIdle(Compiler &compiler) {
    while ((compiler.loadMore() || joinMorePages()) && !hasInput(listener_.get())) {
    }
  }

  /// Loading beside a child has split the huge pages, and each fork would copy their page tables.
  /// False once the heap is done. Linux before 6.1 refuses, which costs only that time.
  bool joinMorePages() {
    if (!unjoined_) {
      const size_t bytes = mallinfo2().arena;
      unjoined_.emplace(static_cast<char *>(sbrk(0)) - bytes, bytes);
    }
    if (unjoined_->empty()) return false;
    const size_t intoPage = reinterpret_cast<uintptr_t>(unjoined_->data()) % kHugePageBytes;
    madvise(unjoined_->data() - intoPage, kHugePageBytes, kAdviceToCollapse);
    unjoined_ = unjoined_->subspan(std::min(kHugePageBytes - intoPage, unjoined_->size()));
    return true;
  }

  /// None once the process has been idle for long, or its socket has been removed or replaced.
  Descriptor nextConnection() const {
    const Clock::time_point deadline = Clock::now() + kIdleLimit;
    while (!hasInput(listener_.get(), kCheckInterval.count()))
      if (Clock::now() > deadline || !file_.isThere()) return Descriptor();
    return Descriptor(accept(listener_.get(), nullptr, nullptr));
  }

  void refuseAll(const std::string &reason) {
    if (const Descriptor connection = nextConnection())
      sendMessage(connection.get(), Message::Kind::Broken, reason);
    retire();
  }

  void retire() {
    file_.remove();
    listener_.close();
  }

  Descriptor listener_;
  const SocketFile file_;
  std::optional<std::span<char>> unjoined_;
};

}  // namespace

void addJobHandler(const std::string &prefix, JobHandler handler) {
  otherHandlers[prefix] = handler;
}

void refuseJob(std::string_view reason) {
  sendMessage(jobConnection, Message::Kind::Refused, reason);
  _exit(1);
}

void limitJobTime(unsigned seconds) {
  rlimit limit{};
  getrlimit(RLIMIT_CPU, &limit);
  limit.rlim_cur = std::min<rlim_t>(seconds, limit.rlim_max);
  setrlimit(RLIMIT_CPU, &limit);
}

std::optional<int> serveWarmJobs(int argc, const char *const *argv, JobHandler handler) {
  if (argc < 4 || argv[1] != kWarmProcessArgument) return std::nullopt;
  Descriptor listener = listenAt(argv[2]);
  if (!listener) return errno;
  Server server(std::move(listener), argv[2]);
  // The caller waits only for this first process. Its jobs queue while the headers are parsed.
  if (const auto status = detach()) return status;
  std::signal(SIGCHLD, SIG_IGN);
  server.serve({.flags = {argv + 4, argv + argc}, .preamble = argv[3]}, handler);
  return 0;
}

}  // namespace cutriage
