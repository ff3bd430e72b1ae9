#include "cli/rpc/server.h"

#include <iostream>

#include "llvm/ADT/StringExtras.h"
#include "support/limits.h"

namespace cutriage {
namespace {

using llvm::lsp::ErrorCode;
using llvm::lsp::LSPError;

constexpr const char *kForm =
    R"(; the form is {"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": {...}})";

llvm::json::Object errorObject(llvm::Error error) {
  llvm::json::Object object;
  llvm::handleAllErrors(std::move(error), [&](const LSPError &refused) {
    object = llvm::json::Object{{"code", static_cast<int>(refused.code)},
                                {"message", llvm::json::fixUTF8(refused.message)}};
  });
  return object;
}

llvm::Expected<llvm::json::Value> parseMessage(const std::string &text) {
  if (text.size() > kMostJsonBytes) return llvm::createStringError(largerThan(kMostJsonBytes));
  if (auto error = checkJsonNesting(text)) return error;
  // An editor may pass on the bytes of a file in another encoding.
  return llvm::json::parse(llvm::json::isUTF8(text) ? text : llvm::json::fixUTF8(text));
}

}  // namespace

llvm::Error RpcServer::refusal(ErrorCode code, const std::string &message) {
  return llvm::make_error<LSPError>(message, code);
}

void RpcServer::run() {
  std::string text;
  if (framing_ == Framing::Lines) {
    std::ios::sync_with_stdio(false);
    while (!stopped_ && readLine(std::cin, text, kMostJsonBytes))
      if (!llvm::StringRef(text).trim().empty()) receive(text);
    return;
  }
  llvm::lsp::JSONTransportInputOverFile input(stdin);
  while (!stopped_) {
    if (llvm::succeeded(input.readMessage(text))) {
      receive(text);
      continue;
    }
    if (input.isEndOfInput() || input.hasError()) return;
    replyTo(Value(nullptr))(
        refusal(ErrorCode::ParseError,
                "a message starts with the line `Content-Length: BYTES` and an empty line"));
  }
}

void RpcServer::receive(const std::string &text) {
  auto message = parseMessage(text);
  if (!message)
    return replyTo(Value(nullptr))(
        refusal(ErrorCode::ParseError,
                "the message cannot be read: " + llvm::toString(message.takeError()) + kForm));
  const llvm::json::Object *object = message->getAsObject();
  dispatch(object != nullptr ? *object : llvm::json::Object());
}

void RpcServer::dispatch(const llvm::json::Object &message) {
  std::optional<Value> id;
  if (const Value *given = message.get("id")) id = *given;
  const std::optional<llvm::StringRef> method = message.getString("method");
  // No request is ever sent, so there is nothing to do with an answer.
  if (!method && (message.get("result") != nullptr || message.get("error") != nullptr)) return;
  if (!method || message.getString("jsonrpc") != "2.0")
    return replyTo(id.value_or(nullptr))(refusal(
        ErrorCode::InvalidRequest, std::string("the message is no request of JSON-RPC") + kForm));

  const auto handler = handlers_.find(method->str());
  if (handler != handlers_.end()) {
    const Value *params = message.get("params");
    return handler->second(params != nullptr ? *params : nullptr, replyTo(id));
  }
  if (!id) return;  // Both protocols let a server pass over a notification that it does not know.
  replyTo(id)(
      refusal(ErrorCode::MethodNotFound, "there is no method " + method->str() + "; there are " +
                                             llvm::join(llvm::make_first_range(handlers_), ", ")));
}

RpcServer::Reply RpcServer::replyTo(std::optional<Value> id) {
  return [this, id = std::move(id)](llvm::Expected<Value> result) {
    if (result) {
      if (id) send(llvm::json::Object{{"id", *id}, {"result", std::move(*result)}});
      return;
    }
    llvm::json::Object error = errorObject(result.takeError());
    if (id)
      send(llvm::json::Object{{"id", *id}, {"error", std::move(error)}});
    else
      console_.log("cutriage: " + error.getString("message")->str());
  };
}

void RpcServer::notify(llvm::StringRef method, Value params) {
  send(llvm::json::Object{{"method", method}, {"params", std::move(params)}});
}

void RpcServer::send(llvm::json::Object message) {
  message["jsonrpc"] = "2.0";
  const std::string text = llvm::formatv("{0}", Value(std::move(message)));
  console_.print(framing_ == Framing::Lines
                     ? text + "\n"
                     : "Content-Length: " + std::to_string(text.size()) + "\r\n\r\n" + text);
}

}  // namespace cutriage
