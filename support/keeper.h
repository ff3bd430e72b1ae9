// A process in the background that holds open files for a while, for whoever asks first.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "llvm/ADT/STLFunctionalExtras.h"
#include "llvm/Support/Error.h"
#include "support/local_socket.h"

namespace cutriage {

/// Starts a keeper with copies of the descriptors. `name` becomes that of its socket.
bool keepParcel(const std::string &name, const std::string &text,
                const std::vector<int> &descriptors);
/// Their sockets. The one that was started last comes first.
std::vector<Path> keepers();
/// None if another has been quicker. The keeper then ends.
std::optional<Parcel> takeParcel(const Path &keeper);

/// For a server: while this process lives, its keepers wait longer.
void keepParcelsLonger();
/// Of the time that the user has chosen for them to wait.
llvm::Error checkIdleSeconds();

/// The exit status if the arguments ask for a keeper; else nothing.
std::optional<int> serveAsKeeper(int argc, const char *const *argv,
                                 llvm::function_ref<void(Parcel)> unwanted);

}  // namespace cutriage
