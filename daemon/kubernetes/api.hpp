#pragma once

#include <nlohmann/json.hpp>
#include <optional>

#include "lib/async/worker.hpp"
#include "lib/config/config.hpp"

namespace ibmedic::kubernetes {

using Json = nlohmann::json;

// The node has changed since it was read.
class Conflict : public Error {
 public:
  using Error::Error;
};

// The API server's nodes and events. Calls throw where it is away, slow or refuses.
class Api {
 public:
  // Throws Error where no server is known.
  explicit Api(Config::Kubernetes config);

  // No value where there is no such node.
  Task<std::optional<Json>> get_node(std::string name);
  Task<> patch_node(std::string name, Json patch);
  Task<> patch_node_status(std::string name, Json patch);
  Task<> create_event(Json event);

 private:
  Task<std::optional<Json>> call(const char* method, std::string path, Json body);

  Config::Kubernetes config_;
  Url server_;
  Worker worker_{2};
};

}  // namespace ibmedic::kubernetes
