#include "daemon/kubernetes/api.hpp"

#include <fmt/format.h>

#include "lib/base/text.hpp"
#include "lib/host/files.hpp"
#include "lib/net/http_client.hpp"

namespace ibmedic::kubernetes {
namespace {

Url server_of_pod() {
  const std::string host(environment("KUBERNETES_SERVICE_HOST"));
  const auto port = host::leading_number<std::uint16_t>(environment("KUBERNETES_SERVICE_PORT"));
  if (host.empty() || !port) {
    throw Error("kubernetes.enabled needs kubernetes.server, except in a pod");
  }
  return {true, host, *port};
}

// An agent's name may be anything, and must not change the path.
bool is_node_name(const std::string& name) {
  return !name.starts_with('.') &&
         name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-.") == std::string::npos;
}

}  // namespace

Api::Api(Config::Kubernetes config)
    : config_(std::move(config)), server_(config_.server ? *config_.server : server_of_pod()) {}

Task<std::optional<Json>> Api::call(const char* method, std::string path, Json body) {
  constexpr Duration kPatience = 5s;
  // The kubelet replaces it within the hour.
  const std::string token = co_await worker_.run("reading the token", [file = config_.token_file] {
    return std::string(trim(read_small_file(file)));
  });
  net::HttpRequest request{server_, "", "Bearer " + token, method};
  request.url.path += "/api/v1/" + path;
  request.ca_file = config_.ca_file;
  if (!body.is_null()) {
    request.body = body.dump(-1, ' ', false, Json::error_handler_t::replace);
  }
  if (request.method == "PATCH") {
    request.content_type = "application/strategic-merge-patch+json";
  }
  const net::HttpAnswer answer =
      co_await net::send_request(worker_, request, Clock::now() + kPatience);
  Json document = Json::parse(answer.body, nullptr, false);
  const bool is_object = document.is_object();
  if (answer.ok() && is_object) {
    co_return document;
  }
  const std::string reason = is_object ? document.value("reason", "") : "";
  if (reason == "NotFound" && request.method == "GET") {
    co_return std::nullopt;
  }
  const std::string why =
      fmt::format("the answer is HTTP {}: {:.300}", answer.status,
                  printable(is_object ? document.value("message", "") : "no JSON"));
  if (reason == "Conflict") {
    throw Conflict(why);
  }
  throw Error(why);
}

Task<std::optional<Json>> Api::get_node(std::string name) {
  if (!is_node_name(name)) {
    co_return std::nullopt;
  }
  co_return co_await call("GET", "nodes/" + name, nullptr);
}

Task<> Api::patch_node(std::string name, Json patch) {
  co_await call("PATCH", "nodes/" + name, std::move(patch));
}

Task<> Api::patch_node_status(std::string name, Json patch) {
  co_await call("PATCH", "nodes/" + name + "/status", std::move(patch));
}

Task<> Api::create_event(Json event) {
  co_await call("POST", "namespaces/default/events", std::move(event));
}

}  // namespace ibmedic::kubernetes
