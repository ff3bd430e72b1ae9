#include "support/sandbox.h"

#include <fcntl.h>
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/landlock.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include <array>
#include <cstddef>

#include "support/readable.h"

namespace cutriage {
namespace {

// What Landlock gained after the oldest headers that we build with, and the version that has it.
constexpr uint64_t kRefer = 1 << 13, kTruncate = 1 << 14;
constexpr uint64_t kScopeAbstractSockets = 1, kScopeSignals = 2;
constexpr long kVersionOfRefer = 2, kVersionOfTruncate = 3, kVersionOfScopes = 6;
constexpr uint64_t kRead = LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_READ_DIR;

struct Ruleset {
  uint64_t files = 0, network = 0, scopes = 0;
};

#ifdef __aarch64__
constexpr uint32_t kArchitecture = AUDIT_ARCH_AARCH64;
#else
constexpr uint32_t kArchitecture = AUDIT_ARCH_X86_64;
#endif
/// Higher numbers are another interface to the same calls.
constexpr uint32_t kFirstForeignCall = 0x40000000;

/// Below 1 where there is none.
long landlockVersion() {
  return ::syscall(SYS_landlock_create_ruleset, nullptr, 0, LANDLOCK_CREATE_RULESET_VERSION);
}

uint64_t rightsOnFile(long version) {
  return kRead | LANDLOCK_ACCESS_FS_WRITE_FILE | (version >= kVersionOfTruncate ? kTruncate : 0);
}

uint64_t rightsInFolder(long version) {
  return rightsOnFile(version) | LANDLOCK_ACCESS_FS_REMOVE_DIR | LANDLOCK_ACCESS_FS_REMOVE_FILE |
         LANDLOCK_ACCESS_FS_MAKE_DIR | LANDLOCK_ACCESS_FS_MAKE_REG | LANDLOCK_ACCESS_FS_MAKE_SOCK |
         LANDLOCK_ACCESS_FS_MAKE_FIFO | LANDLOCK_ACCESS_FS_MAKE_SYM |
         (version >= kVersionOfRefer ? kRefer : 0);
}

bool allow(const Descriptor &rules, const Path &path, uint64_t rights) {
  const Descriptor opened(::open(path.c_str(), O_PATH | O_CLOEXEC));
  if (struct stat status{}; ::fstat(opened.get(), &status) == 0 && !S_ISDIR(status.st_mode))
    rights &= ~LANDLOCK_ACCESS_FS_READ_DIR;
  const landlock_path_beneath_attr rule{rights, opened.get()};
  return opened &&
         ::syscall(SYS_landlock_add_rule, rules.get(), LANDLOCK_RULE_PATH_BENEATH, &rule, 0) == 0;
}

std::vector<Path> writablePlaces(Sandbox sandbox) {
  std::vector<Path> places = {"/dev/null", "/dev/zero"};
#ifdef CUTRIAGE_PROFILES
  places.emplace_back(CUTRIAGE_PROFILES);
#endif
  if (sandbox == Sandbox::Closed) return places;
  // The driver names its threads through /proc, and does not start if it cannot. WSL has /dev/dxg.
  places.insert(places.end(), {"/proc", "/dev/dxg"});
  for (const Path &device : entriesOf("/dev"))
    if (device.filename().native().starts_with("nvidia")) places.push_back(device);
  return places;
}

bool hasSeccomp() {
  uint32_t action = SECCOMP_RET_ERRNO;
  return ::syscall(SYS_seccomp, SECCOMP_GET_ACTION_AVAIL, 0, &action) == 0;
}

/// Local sockets can still be made, as the GPU's driver wants one. io_uring could make any.
/// A call to leave the process group succeeds and does nothing, so all end when the group is
/// killed.
bool filterCalls(bool isWatched) {
  const sock_filter accept = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);
  const sock_filter refuse = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EACCES);
  const sock_filter ignore = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO);
  const auto load = [](uint32_t offset) -> sock_filter {
    return BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offset);
  };
  const auto when = [](uint32_t value, uint16_t test = BPF_JEQ) -> sock_filter {
    return BPF_JUMP(static_cast<uint16_t>(BPF_JMP | test), value, 0, 1);
  };
  const auto unless = [](uint32_t value) -> sock_filter {
    return BPF_JUMP(BPF_JMP | BPF_JEQ, value, 1, 0);
  };
  // clang-format off
  std::array steps = {
      load(offsetof(seccomp_data, arch)),
      unless(kArchitecture),            refuse,
      load(offsetof(seccomp_data, nr)),
      when(kFirstForeignCall, BPF_JGE), refuse,
      when(SYS_io_uring_setup),         refuse,
      when(SYS_setsid),                 isWatched ? accept : ignore,
      when(SYS_setpgid),                isWatched ? accept : ignore,
      when(SYS_connect),                isWatched ? accept : refuse,
      unless(SYS_socket),               accept,
      load(offsetof(seccomp_data, args)),
      when(AF_UNIX),                    accept,
      refuse};
  // clang-format on
  const sock_fprog program{steps.size(), steps.data()};
  // Without the flag, older kernels slow the process down to guard against speculation.
  return ::syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_SPEC_ALLOW,
                   &program) == 0;
}

}  // namespace

llvm::Expected<Fence> Fence::around(const std::vector<Path> &writable,
                                    const std::vector<Path> &readable, Sandbox sandbox) {
  Fence fence;
  fence.sandbox_ = sandbox;
  const long version = sandbox == Sandbox::None ? 0 : landlockVersion();
  if (version < 1) return fence;
  const Ruleset handled{
      .files =
          rightsInFolder(version) | LANDLOCK_ACCESS_FS_MAKE_CHAR | LANDLOCK_ACCESS_FS_MAKE_BLOCK,
      .scopes = version >= kVersionOfScopes ? kScopeAbstractSockets | kScopeSignals : 0};
  fence.rules_ = Descriptor(
      static_cast<int>(::syscall(SYS_landlock_create_ruleset, &handled, sizeof handled, 0)));
  for (const Path &folder : writable)
    if (!fence.rules_ || !allow(fence.rules_, folder, rightsInFolder(version)))
      return failure(folder, "cannot confine a process to it", llvm::errnoAsErrorCode());
  // Not every machine has each of them.
  for (const Path &place : writablePlaces(sandbox))
    allow(fence.rules_, place, rightsOnFile(version));
  for (const std::vector<Path> &places : {readable, readableByAll()})
    for (const Path &place : places) allow(fence.rules_, place, kRead);
  if (sandbox != Sandbox::Closed) allow(fence.rules_, "/dev", LANDLOCK_ACCESS_FS_READ_DIR);
  return fence;
}

bool Fence::enter() const {
  if (sandbox_ == Sandbox::None) return true;
  return ::prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
         (!rules_ || ::syscall(SYS_landlock_restrict_self, rules_.get(), 0) == 0) &&
         (!hasSeccomp() || filterCalls(sandbox_ == Sandbox::WatchedGpu));
}

llvm::Expected<std::string> fileProtection() {
  const long version = landlockVersion();
  if (version < 1)
    return failure(
        "a kernel that is run can read and write wherever you can, as this Linux has no Landlock\n"
        "optional: use Linux 5.13 or later with Landlock on, or a container");
  return std::string("workers and compilers write only to their scratch folder") +
         (version < kVersionOfTruncate ? ", but can truncate other files" : "") + " (Landlock " +
         std::to_string(version) + ")";
}

llvm::Expected<std::string> networkProtection() {
  if (hasSeccomp()) return "workers have no network (seccomp)";
  return failure(
      "a kernel that is run can reach the network, as this Linux has no seccomp filters\n"
      "optional: use a container without a network");
}

}  // namespace cutriage
