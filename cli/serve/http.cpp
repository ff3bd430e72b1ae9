#include "cli/serve/http.h"

#include <arpa/inet.h>
#include <event2/buffer.h>
#include <event2/event.h>
#include <event2/http.h>
#include <event2/thread.h>
#include <netinet/tcp.h>

#include <csignal>

#include "llvm/ADT/StringExtras.h"
#include "support/toolchain.h"

namespace cutriage {
namespace {

constexpr int kHeaderBytes = 16 << 10;
/// For a peer that sends or takes nothing. The wait for a result has no limit.
constexpr int kSilentSeconds = 60;

template <typename Object>
using Owned = std::unique_ptr<Object, void (*)(Object *)>;

bool isLoopback(const std::string &host) {
  in_addr four{};
  in6_addr six{};
  if (inet_pton(AF_INET, host.c_str(), &four) == 1)
    return ntohl(four.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
  return inet_pton(AF_INET6, host.c_str(), &six) == 1 && IN6_IS_ADDR_LOOPBACK(&six);
}

uint16_t portOf(int socket) {
  sockaddr_in6 address{};  // The port has the same place in both families.
  socklen_t size = sizeof address;
  getsockname(socket, reinterpret_cast<sockaddr *>(&address), &size);
  return ntohs(address.sin6_port);
}

void reply(evhttp_request *request, const Answer &answer) {
  evkeyvalq *headers = evhttp_request_get_output_headers(request);
  evhttp_add_header(headers, "Content-Type", "application/json");
  if (answer.status == Status::Busy) evhttp_add_header(headers, "Retry-After", "1");
  if (answer.status == Status::Unauthorized)
    evhttp_add_header(headers, "WWW-Authenticate", "Bearer");
  const std::string body = answer.json + "\n";
  evbuffer_add(evhttp_request_get_output_buffer(request), body.data(), body.size());
  evhttp_send_reply(request, static_cast<int>(answer.status), nullptr, nullptr);
}

/// Every call of evhttp is made on the thread of the event loop.
struct Server {
  std::optional<Answer> screen(evhttp_request *request, const std::string &path) const {
    evkeyvalq *headers = evhttp_request_get_input_headers(request);
    // Any page in a browser on this machine could otherwise post to loopback.
    if (evhttp_find_header(headers, "Origin"))
      return refusal(Status::Forbidden, "requests from web pages are not served");
    if (stopping) return refusal(Status::Busy, "the server is stopping");
    if (path == "/health")
      return Answer{Status::Ok, std::string(R"({"version":")") + toolVersion() + "\"}"};
    // The time to compare hashes says nothing of the token.
    const char *given = evhttp_find_header(headers, "Authorization");
    if (!options.token.empty() && sha256(given ? given : "") != sha256("Bearer " + options.token))
      return refusal(Status::Unauthorized, "send the header Authorization: Bearer TOKEN");
    if (path != "/lint" && path != "/triage")
      return refusal(Status::NotFound, "the paths are /lint, /triage and /health");
    if (evhttp_request_get_command(request) != EVHTTP_REQ_POST)
      return refusal(Status::WrongMethod, path + " takes POST");
    return std::nullopt;
  }

  void handle(evhttp_request *request) {
    const char *target = evhttp_uri_get_path(evhttp_request_get_evhttp_uri(request));
    const std::string path = target ? target : "";
    if (const std::optional<Answer> answer = screen(request, path)) return reply(request, *answer);
    evbuffer *body = evhttp_request_get_input_buffer(request);
    ++open;
    service->submit(
        {reinterpret_cast<const char *>(evbuffer_pullup(body, -1)), evbuffer_get_length(body)},
        path.substr(1), [this, request](Answer answer) {
          const std::scoped_lock lock(mutex);
          answered.emplace_back(request, std::move(answer));
          event_active(wake, 0, 0);
        });
  }

  void sendAnswers() {
    const std::scoped_lock lock(mutex);
    for (const auto &[request, answer] : answered) reply(request, answer);
    open -= std::exchange(answered, {}).size();
    // The last answers need a moment to leave.
    const timeval grace{.tv_usec = 200'000};
    if (stopping && open == 0) event_base_loopexit(base, &grace);
  }

  const HttpOptions &options;
  event_base *base;
  event *wake = nullptr;
  Service *service;
  size_t open = 0;
  bool stopping = false;
  std::mutex mutex;
  std::vector<std::pair<evhttp_request *, Answer>> answered;
};

void onRequest(evhttp_request *request, void *server) {
  static_cast<Server *>(server)->handle(request);
}

void onAnswers(int /*descriptor*/, short /*events*/, void *server) {
  static_cast<Server *>(server)->sendAnswers();
}

void onSignal(int number, short /*events*/, void *context) {
  std::signal(number, SIG_DFL);  // A second one does not wait.
  auto &server = *static_cast<Server *>(context);
  server.stopping = true;
  server.sendAnswers();
}

}  // namespace

llvm::Expected<HttpOptions> httpOptionsOf(llvm::StringRef address, const std::string &token) {
  const size_t colon = address.rfind(':');
  HttpOptions options{.token = token};
  if (!llvm::to_integer(address.substr(colon + 1), options.port, 10))
    return failure("--http: " + address.str() + " is not HOST:PORT or PORT");
  if (colon != llvm::StringRef::npos) options.host = address.take_front(colon).trim("[]");
  if (options.host.empty() || options.host == "localhost") options.host = "127.0.0.1";
  if (token.empty() && !isLoopback(options.host))
    return failure("--http: " + options.host +
                   " is not a loopback address, so it needs a token: set CUTRIAGE_TOKEN");
  return options;
}

llvm::Error serveHttp(const HttpOptions &options, std::unique_ptr<Service> service,
                      Console &console) {
  // Unlike SIG_IGN, a handler is not passed on to the programs that triage starts.
  std::signal(SIGPIPE, [](int) {});
  evthread_use_pthreads();
  const Owned<event_base> base(event_base_new(), event_base_free);
  const Owned<evhttp> http(evhttp_new(base.get()), evhttp_free);
  Server server{.options = options, .base = base.get(), .service = service.get()};
  const Owned<event> wake(event_new(base.get(), -1, 0, onAnswers, &server), event_free);
  server.wake = wake.get();
  std::vector<Owned<event>> signals;
  for (const int number : {SIGINT, SIGTERM})
    event_add(
        signals.emplace_back(evsignal_new(base.get(), number, onSignal, &server), event_free).get(),
        nullptr);

  evhttp_set_gencb(http.get(), onRequest, &server);
  evhttp_set_max_body_size(http.get(), options.bodyBytes);
  evhttp_set_max_headers_size(http.get(), kHeaderBytes);
  evhttp_set_timeout(http.get(), kSilentSeconds);
  // Else a client that is still sending too large a body sees a reset, and not the 413.
  evhttp_set_flags(http.get(), EVHTTP_SERVER_LINGERING_CLOSE);
  const std::string host =
      options.host.find(':') == std::string::npos ? options.host : "[" + options.host + "]";
  evhttp_bound_socket *bound =
      evhttp_bind_socket_with_handle(http.get(), options.host.c_str(), options.port);
  if (!bound)
    return failure(host + ":" + std::to_string(options.port), "cannot listen",
                   errno != 0 ? llvm::errnoAsErrorCode()
                              : std::make_error_code(std::errc::address_not_available));
  const int listener = evhttp_bound_socket_get_fd(bound), on = 1;
  setsockopt(listener, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);

  console.log("listening on http://" + host + ":" + std::to_string(portOf(listener)));
  event_base_dispatch(base.get());
  service.reset();
  return llvm::Error::success();
}

}  // namespace cutriage
