#include "support/local_socket.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <cstdio>
#include <cstring>

#include "llvm/Support/Errno.h"

namespace cutriage {
namespace {

constexpr size_t kMostDescriptors = 16;

/// Names the socket through its open folder, since an address holds only 108 bytes.
Descriptor openSocket(const Path &path, int (*attach)(int, const sockaddr *, socklen_t)) {
  const Descriptor folder(::open(path.parent_path().c_str(), O_PATH | O_CLOEXEC));
  sockaddr_un address{.sun_family = AF_UNIX};
  std::snprintf(address.sun_path, sizeof address.sun_path, "/proc/self/fd/%d/%s", folder.get(),
                path.filename().c_str());
  Descriptor opened(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  if (attach(opened.get(), reinterpret_cast<const sockaddr *>(&address), sizeof address) != 0)
    opened.close();
  return opened;
}

}  // namespace

Descriptor listenAt(const Path &socket) {
  Descriptor listener = openSocket(socket, ::bind);
  if (listener && ::listen(listener.get(), SOMAXCONN) != 0) listener.close();
  return listener;
}

Descriptor connectTo(const Path &socket) {
  Descriptor connection = openSocket(socket, ::connect);
  if (connection && !peerIsThisUser(connection.get())) connection.close();
  return connection;
}

bool peerIsThisUser(int socket) {
  ucred peer{};
  socklen_t size = sizeof peer;
  return ::getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 &&
         peer.uid == ::geteuid();
}

bool hasInput(int socket, int milliseconds) {
  pollfd waiting{.fd = socket, .events = POLLIN};
  return ::poll(&waiting, 1, milliseconds) > 0;
}

void sendWithDescriptors(int socket, std::string text, const std::vector<int> &descriptors) {
  iovec data{text.data(), text.size()};
  msghdr message{.msg_iov = &data, .msg_iovlen = 1};
  const size_t bytes = std::min(descriptors.size(), kMostDescriptors) * sizeof(int);
  alignas(cmsghdr) char control[CMSG_SPACE(kMostDescriptors * sizeof(int))] = {};
  if (bytes != 0) {
    message.msg_control = control;
    message.msg_controllen = CMSG_SPACE(bytes);
    *CMSG_FIRSTHDR(&message) = {CMSG_LEN(bytes), SOL_SOCKET, SCM_RIGHTS};
    std::memcpy(CMSG_DATA(CMSG_FIRSTHDR(&message)), descriptors.data(), bytes);
  }
  llvm::sys::RetryAfterSignal(-1, ::sendmsg, socket, &message, static_cast<int>(MSG_NOSIGNAL));
}

Parcel receiveParcel(int socket) {
  Parcel parcel;
  while (true) {
    char chunk[1 << 12];
    iovec data{chunk, sizeof chunk};
    alignas(cmsghdr) char control[CMSG_SPACE(kMostDescriptors * sizeof(int))] = {};
    msghdr message{.msg_iov = &data,
                   .msg_iovlen = 1,
                   .msg_control = control,
                   .msg_controllen = sizeof control};
    const ssize_t count = llvm::sys::RetryAfterSignal(-1, ::recvmsg, socket, &message,
                                                      static_cast<int>(MSG_CMSG_CLOEXEC));
    if (count <= 0) return parcel;
    parcel.text.append(chunk, count);
    const cmsghdr *rights = CMSG_FIRSTHDR(&message);
    for (size_t at = 0; rights != nullptr && CMSG_LEN(at) < rights->cmsg_len; at += sizeof(int)) {
      int number = -1;
      std::memcpy(&number, CMSG_DATA(rights) + at, sizeof number);
      parcel.descriptors.emplace_back(number);
    }
  }
}

}  // namespace cutriage
