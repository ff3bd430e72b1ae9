// The service over HTTP, by libevent.
#pragma once

#include "cli/console.h"
#include "cli/serve/service.h"

namespace cutriage {

struct HttpOptions {
  std::string host;
  uint16_t port = 0;
  std::string token;  ///< Empty for none.
  size_t bodyBytes = size_t{1} << 20;
};

/// Reads "HOST:PORT", or "PORT" for loopback. Any other address than loopback needs a token.
llvm::Expected<HttpOptions> httpOptionsOf(llvm::StringRef address, const std::string &token);

/// Returns after SIGINT or SIGTERM, once the requests that were taken are answered.
llvm::Error serveHttp(const HttpOptions &options, std::unique_ptr<Service> service,
                      Console &console);

}  // namespace cutriage
