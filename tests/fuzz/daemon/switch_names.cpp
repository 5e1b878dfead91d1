#include "daemon/collector/switch_names.hpp"

#include "daemon/agent/lldp.hpp"
#include "lib/base/text.hpp"
#include "tests/fuzz/fuzzing.hpp"

namespace ibmedic {

void fuzz(std::string_view input) {
  const std::string text(input);
  for (const auto& [interface, neighbour] : agent::parse_neighbours(text)) {
    require(printable(neighbour.name) == neighbour.name);
  }
  const traces::SwitchPort port = collector::split_dns_name(text);
  require(text.find(port.name) != std::string::npos && text.find(port.label) != std::string::npos);
}

}  // namespace ibmedic
