#pragma once

#include <map>
#include <nlohmann/json_fwd.hpp>
#include <span>
#include <string>

#include "daemon/common/host_view.hpp"
#include "lib/diagnosis/localise/localise.hpp"
#include "lib/fabric/counters.hpp"

// The JSON that the page draws, whether a collector or `analyze` makes it. See docs/openapi.json.
namespace ibmedic::web {

// On one line. Bytes that are no UTF-8, as in a node description, are replaced.
std::string compact(const nlohmann::ordered_json& json);

// An array that is built as text, since its elements would take twenty times the room as values.
class LongArray {
 public:
  void add(const nlohmann::ordered_json& element);
  std::string finish() { return std::move(text_ += ']'); }

 private:
  std::string text_ = "[";
};

std::string status_document(Duration report_age, const std::string& topology_version);

std::string topology_document(const fabric::Topology& topology, const HostViews& hosts,
                              const std::string& version);

// From host to host in a small cluster; else from leaf to leaf or, where those are unknown, between
// runs of hosts. A `window` of 0 is unknown.
std::string heat_document(const fabric::Topology& topology, paths::Endpoints endpoints,
                          std::span<const localise::PairCount> tallies, Duration window);

std::string counters_document(const fabric::Topology& topology, const fabric::Counters& counters,
                              const fabric::ErrorGrowth& errors);

// An object of ready-made JSON. The page takes documents so, by their paths under /v1/.
using Documents = std::map<std::string, std::string>;
std::string bundle(const Documents& documents);

}  // namespace ibmedic::web
