// What the analysis followed: each call with its launches and buffers. `lint -v` and hovers show
// it.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "support/json.h"

namespace cutriage {

struct Facts;

struct FollowedBuffer {
  std::string name;
  std::string type;    ///< Such as "float32[32, 8192]"; empty where it is only bytes.
  int64_t bytes = -1;  ///< Negative where it is not known.
  std::string origin;  ///< Such as "argument" or "allocated".
  unsigned line = 0;
};

struct FollowedArgument {
  std::string name;
  std::string value;              ///< Such as "256", "out + 64 bytes" or "unknown".
  std::vector<unsigned> buffers;  ///< Those that it points into, by their place in the call's.
};

struct FollowedLaunch {
  std::string kernel;
  unsigned line = 0;
  std::vector<int64_t> grid, block;  ///< Empty where they are not known.
  int64_t sharedBytes = -1;          ///< The dynamic ones. Negative where they are not known.
  std::vector<FollowedArgument> arguments;  ///< Of the first time.
  unsigned times = 1;                       ///< How often its line launches it with these sizes.
};

struct FollowedCall {
  std::string basis;  ///< "given", "variant" or "assumed".
  std::string entry;  ///< The function that is called; empty for a launch by itself.
  std::string call;  ///< Such as "forward(x: float32[32, 8192], dim: 1)"; empty for an assumed one.
  std::string assumption;  ///< How it differs from the given call, or what was assumed.
  std::vector<FollowedLaunch> launches;
  std::vector<FollowedBuffer> buffers;
  std::vector<std::string> gaps;  ///< What was not followed or is not listed.
};

using Trail = std::vector<FollowedCall>;

Trail trailOf(const Facts &facts);

/// As docs/lint.md has it.
void to_json(Json &json, const FollowedCall &call);
void from_json(const Json &json, FollowedCall &call);

}  // namespace cutriage
