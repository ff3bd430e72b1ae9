// What the two sides of a warm process's socket share.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace cutriage {

/// The first argument of the program when it is started as a warm process.
inline constexpr std::string_view kWarmProcessArgument = "--serve-warm-front-end";

struct Message {
  enum class Kind : char {
    Additions,  ///< Comes before the request.
    Request,
    Accepted,  ///< A child has taken the job. The text is the first error in its headers, if any.
    Clashes,   ///< The additions that need another warm process. It ends the job.
    Reply,     ///< Replaces any earlier reply.
    Finished,
    Stopped,  ///< By a crash or the time limit; the text says which.
    Refused,  ///< For another limit, which the text names.
    Broken,   ///< The compiler did not start; the text says why.
  };
  Kind kind;
  std::string text;
};

/// Safe in a signal handler. A peer that has gone is noticed by whoever reads next.
void sendMessage(int socket, Message::Kind kind, std::string_view text = {});
/// Nothing if the peer has gone.
std::optional<Message> receiveMessage(int socket);

}  // namespace cutriage
