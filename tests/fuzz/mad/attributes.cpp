#include <algorithm>

#include "lib/mad/attributes.hpp"
#include "lib/mad/registers.hpp"
#include "tests/fuzz/fuzzing.hpp"

namespace ibmedic {

void fuzz(std::string_view input) {
  mad::Reply reply{.outcome = mad::Outcome::kAnswered};
  std::copy_n(input.begin(), std::min(input.size(), reply.data.size()), reply.data.begin());

  const mad::PortInfo port = mad::decode_port_info(reply);
  require(port.lid <= fabric::kMaxUnicastLid && port.lmc <= 7);
  const mad::Abilities abilities = mad::abilities_of(port, port, mad::decode_fdr10(reply));
  const fabric::Rate rate = mad::best_rate(abilities.active, abilities.supported);
  require(fabric::parse_rate(to_string(rate)) == rate);
  require(mad::decode_node_info(reply).port_count <= 255);
  require(mad::decode_description(reply).size() <= 64);
  require(mad::decode_switch_info(reply).top_lid <= fabric::kMaxUnicastLid);
  require(mad::decode_manager_info(reply).state <= fabric::ManagerState::kSilent);
  require(mad::decode_counters(reply, false)[fabric::Counter::kLinkDowned] <= 255);
  require(mad::decode_counters(reply, true).wide);

  require(!mad::decode_general_info(reply).firmware.empty());
  require(mad::decode_bit_errors(reply).seconds >= 0);
  require(mad::decode_histogram(reply, mad::decode_bins(reply)).size() <= 16);
  const auto module = mad::decode_module(reply, {.outcome = mad::Outcome::kAnswered}, port.lid);
  require(!module || (module->serial.size() <= 64 && module->receive.values.size() <= 8));
}

}  // namespace ibmedic
