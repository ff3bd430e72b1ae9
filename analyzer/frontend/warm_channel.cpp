#include "analyzer/frontend/warm_channel.h"

#include <sys/socket.h>

#include <cstdint>

#include "llvm/Support/Errno.h"

namespace cutriage {
namespace {

struct Header {
  uint32_t kind;
  uint32_t size;
};

/// Repeats `send` or `recv` until all of the bytes have moved.
template <typename Transfer, typename Byte>
bool transferAll(Transfer transfer, int socket, Byte *bytes, size_t size) {
  while (size > 0) {
    const ssize_t moved = llvm::sys::RetryAfterSignal(-1, transfer, socket, bytes, size,
                                                      static_cast<int>(MSG_NOSIGNAL));
    if (moved <= 0) return false;
    bytes += moved;
    size -= moved;
  }
  return true;
}

}  // namespace

void sendMessage(int socket, Message::Kind kind, std::string_view text) {
  const Header header{static_cast<uint32_t>(kind), static_cast<uint32_t>(text.size())};
  if (transferAll(&send, socket, reinterpret_cast<const char *>(&header), sizeof header))
    transferAll(&send, socket, text.data(), text.size());
}

std::optional<Message> receiveMessage(int socket) {
  Header header{};
  if (!transferAll(&recv, socket, reinterpret_cast<char *>(&header), sizeof header)) return {};
  Message message{static_cast<Message::Kind>(header.kind), std::string(header.size, '\0')};
  if (!transferAll(&recv, socket, message.text.data(), header.size)) return {};
  return message;
}

}  // namespace cutriage
