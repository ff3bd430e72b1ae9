// Sockets in a private folder, over which processes of one user talk and pass open files.
#pragma once

#include <string>
#include <vector>

#include "support/descriptor.h"
#include "support/files.h"

namespace cutriage {

/// Without one, the cause is in errno.
Descriptor listenAt(const Path &socket);
/// None unless a process of this user listens there.
Descriptor connectTo(const Path &socket);
bool peerIsThisUser(int socket);
/// Whether a read or an accept would return at once, after waiting up to so long for that.
bool hasInput(int socket, int milliseconds = 0);

/// Sends one short message. A peer that has gone is noticed by whoever reads next.
void sendWithDescriptors(int socket, std::string text, const std::vector<int> &descriptors);

struct Parcel {
  std::string text;
  std::vector<Descriptor> descriptors;
};
/// Reads until the peer hangs up.
Parcel receiveParcel(int socket);

}  // namespace cutriage
