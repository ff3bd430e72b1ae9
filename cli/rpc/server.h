// JSON-RPC on standard input and output, for `lsp` and `mcp`. LLVM has the framing and the types.
// Its own loop is not used, as that passes over some malformed messages and ends at the others.
#pragma once

#include <functional>

#include "cli/console.h"
#include "llvm/Support/LSP/Transport.h"

namespace cutriage {

class RpcServer {
 public:
  using Value = llvm::json::Value;
  /// To be called once, from any thread.
  using Reply = std::function<void(llvm::Expected<Value>)>;
  enum class Framing { Headers, Lines };

  RpcServer(Framing framing, Console &console) : framing_(framing), console_(console) {}

  /// `form` is an example of the parameters, for the error that malformed ones get.
  template <typename Params>
  void onRequest(const std::string &method, const std::string &form,
                 std::function<void(const Params &, const Reply &)> handle) {
    handlers_[method] = [=, handle = std::move(handle)](const Value &given, const Reply &reply) {
      Params params;
      llvm::json::Path::Root root("params");
      using llvm::json::fromJSON;
      if (fromJSON(given, params, root)) return handle(params, reply);
      reply(refusal(llvm::lsp::ErrorCode::InvalidParams,
                    method + ": " + llvm::toString(root.getError()) + "; the form is " + form));
    };
  }

  template <typename Params>
  void onNotification(const std::string &method, const std::string &form,
                      std::function<void(const Params &)> handle) {
    onRequest<Params>(method, form,
                      [handle = std::move(handle)](const Params &params, const Reply &reply) {
                        handle(params);
                        reply(nullptr);
                      });
  }

  /// Thread-safe.
  void notify(llvm::StringRef method, Value params);

  /// Returns at the end of the input, or after a handler has called `stop`.
  void run();
  void stop() { stopped_ = true; }

  static llvm::Error refusal(llvm::lsp::ErrorCode code, const std::string &message);

 private:
  void receive(const std::string &text);
  void dispatch(const llvm::json::Object &message);
  /// Without an id it only logs an error, as a notification has no answer.
  Reply replyTo(std::optional<Value> id);
  void send(llvm::json::Object message);

  const Framing framing_;
  Console &console_;
  std::map<std::string, std::function<void(const Value &, const Reply &)>> handlers_;
  bool stopped_ = false;
};

}  // namespace cutriage
