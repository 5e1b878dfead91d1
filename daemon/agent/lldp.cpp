#include "daemon/agent/lldp.hpp"

#include <unistd.h>

#include <nlohmann/json.hpp>
#include <set>

#include "daemon/common/process.hpp"
#include "lib/base/error.hpp"
#include "lib/base/text.hpp"

namespace ibmedic::agent {

Neighbours parse_neighbours(const std::string& text) {
  constexpr std::size_t kLongestName = 128;
  using Pointer = nlohmann::json::json_pointer;
  Neighbours neighbours;
  std::set<std::string> seen;
  try {
    const auto document = nlohmann::json::parse(text);
    for (const auto& entry : document.at(Pointer("/lldp/0/interface"))) {
      const auto text_at = [&](const char* path) {
        return printable(entry.value(Pointer(path), "").substr(0, kLongestName));
      };
      const std::string interface = text_at("/name");
      const std::string name = text_at("/chassis/0/name/0/value");
      // An ID may be the port's MAC address, and then the description has its name.
      neighbours[interface] = {
          name.substr(0, name.find('.')),
          text_at(text_at("/port/0/id/0/type") == "mac" ? "/port/0/descr/0/value"
                                                        : "/port/0/id/0/value")};
      if (!seen.insert(interface).second) {
        neighbours.erase(interface);
      }
    }
  } catch (const nlohmann::json::exception&) {
    return {};  // so it is with no neighbour at all
  }
  return neighbours;
}

Neighbours read_neighbours() {
  if (access("/run/lldpd.socket", R_OK | W_OK) != 0) {
    return {};
  }
  try {
    return parse_neighbours(run_program({"lldpctl", "-f", "json0"}, 2s));
  } catch (const Error&) {
    return {};
  }
}

void add_neighbour(const Neighbours& neighbours, PortInfo& port) {
  if (const auto known = neighbours.find(port.wire); known != neighbours.end()) {
    port.neighbour = known->second.name;
    port.neighbour_port = known->second.port;
  }
}

}  // namespace ibmedic::agent
