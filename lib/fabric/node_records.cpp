// The plain output of ibnetdiscover: for each node some KEY=VALUE lines, a heading, and a line for
// each cabled port.

#include <fmt/format.h>

#include <array>
#include <utility>

#include "lib/fabric/cable_claims.hpp"
#include "lib/fabric/scanner.hpp"
#include "lib/fabric/topology_formats.hpp"

namespace ibmedic::fabric {
namespace {

constexpr Lid kMaxLid = 0xFFFF;

// Takes the keyword of a heading, where a port count follows it.
std::optional<NodeKind> take_heading(Scanner& scanner) {
  constexpr std::array<std::pair<std::string_view, NodeKind>, 4> kKeywords{
      {{"Switch", NodeKind::kSwitch},
       {"Ca", NodeKind::kAdapter},
       {"Hca", NodeKind::kAdapter},
       {"Rt", NodeKind::kRouter}}};
  for (const auto& [keyword, kind] : kKeywords) {
    Scanner ahead = scanner;
    if (ahead.take(keyword) && Scanner(ahead).decimal(kMaxLid)) {
      scanner = ahead;
      return kind;
    }
  }
  return std::nullopt;
}

// "[7]", and after it the "[ext 19]" that -g adds.
std::optional<PortNumber> take_port(Scanner& scanner) {
  const auto number = scanner.take("[") ? scanner.decimal(kMaxPortNumber) : std::nullopt;
  if (!number || *number == 0 || !scanner.take("]") ||
      (scanner.take("[ext") && !scanner.skip_past("]"))) {
    return std::nullopt;
  }
  return static_cast<PortNumber>(*number);
}

Guid take_port_guid(Scanner& scanner) {
  const Guid guid = scanner.take("(") ? scanner.hex().value_or(0) : 0;
  scanner.take(")");
  return guid;
}

class RecordReader {
 public:
  explicit RecordReader(LineReader& lines) : lines_(lines) {}

  Topology read() {
    do {
      Scanner scanner(lines_.line());
      if (const auto kind = take_heading(scanner)) {
        read_heading(*kind, scanner);
      } else if (Scanner ahead = scanner; ahead.take("[") && ahead.decimal(kMaxLid) &&
                                          !ahead.take(":") && !ahead.take("-")) {
        read_port(scanner);
      } else {
        read_assignment(scanner);
      }
    } while (lines_.next());
    return connect_claims(std::move(claimed_), lines_);
  }

 private:
  void read_assignment(Scanner& scanner) {
    if (scanner.take("vendid=")) {
      next_.vendor_id = static_cast<std::uint32_t>(scanner.hex().value_or(0));
    } else if (scanner.take("devid=")) {
      next_.device_id = static_cast<std::uint16_t>(scanner.hex().value_or(0));
    } else if (scanner.take("sysimgguid=")) {
      next_.system_guid = scanner.hex().value_or(0);
    } else if (scanner.take("switchguid=") || scanner.take("caguid=") || scanner.take("rtguid=")) {
      next_.guid = scanner.hex().value_or(0);
    }
  }

  void read_heading(NodeKind kind, Scanner& scanner) {
    const auto port_count = scanner.decimal(kMaxPortNumber);
    const auto id = scanner.take("\"") ? scanner.until("\"") : std::nullopt;
    if (!port_count || !id) {
      fail("a node's heading, as in: Switch 36 \"S-0002c90300001234\"");
    }
    Scanner in_id(*id);
    const auto guid =
        in_id.skip_past("-") && in_id.rest().size() == 16 ? in_id.hex() : std::nullopt;
    std::optional<std::string_view> description = id;
    if (scanner.take("#") && scanner.take("\"")) {
      description = scanner.until_last("\"");
    }
    if (!description) {
      fail("the closing quote of the node's description");
    }
    claimed_.size.add_node(kind, *description);
    claimed_.size.add_ports(*port_count);
    Topology& topology = claimed_.topology;
    Node& node =
        topology.nodes[topology.add_node(kind, guid.value_or(next_.guid), std::string(*description),
                                         static_cast<PortNumber>(*port_count))];
    claimed_.ids.emplace_back(*id);
    node.vendor_id = next_.vendor_id;
    node.device_id = next_.device_id;
    node.system_guid = next_.system_guid;
    next_ = {};
    node.enhanced_port0 = scanner.take("enhanced");
    if (node.is_switch() && scanner.skip_past("port 0")) {
      read_address(scanner, node.ports[0]);
    }
  }

  void read_address(Scanner& scanner, Port& port) {
    if (!scanner.take("lid")) {
      return;
    }
    const auto lid = scanner.decimal(kMaxLid);
    const auto lmc = scanner.take("lmc") ? scanner.decimal(kMaxLmc) : 0;
    if (!lid || !lmc) {
      fail("a LID up to 65535 and an LMC up to 7");
    }
    port.lid = *lid > kMaxUnicastLid ? 0 : static_cast<Lid>(*lid);  // 65535 before the first SM
    port.inactive = port.lid == 0;
    port.lmc = static_cast<std::uint8_t>(*lmc);
  }

  void read_port(Scanner& scanner) {
    const auto number = take_port(scanner);
    const Guid guid = take_port_guid(scanner);
    const auto peer = scanner.take("\"") ? scanner.until("\"") : std::nullopt;
    const auto peer_port = take_port(scanner);
    if (!number || !peer || !peer_port) {
      fail("a cable, as in: [1] \"S-0002c90300001234\"[7]");
    }
    if (claimed_.ids.empty()) {
      lines_.fail("a cable comes before any node's heading; the start of the file is missing");
    }
    Node& node = claimed_.topology.nodes.back();
    if (*number >= node.ports.size()) {
      lines_.fail(fmt::format("{} has {}, so it has no port {}", node.name,
                              count_of(node.ports.size() - 1, "port"), *number));
    }
    const bool commented = scanner.skip_past("#");
    if (!node.is_switch()) {
      node.ports[*number].guid = guid;
      read_address(scanner, node.ports[*number]);
    }
    scanner.until_last("\"");
    std::optional<Rate> rate;
    while (!rate && !scanner.rest().empty()) {
      rate = parse_rate(scanner.word());
    }
    if (!rate && !lines_.terminated() && (commented || has_rates_)) {
      fail("the link's width and speed");
    }
    has_rates_ = has_rates_ || rate.has_value();
    claimed_.claims.push_back(
        {.from = {.node = static_cast<NodeId>(claimed_.ids.size() - 1), .port = *number},
         .peer = std::string(*peer),
         .peer_port = *peer_port,
         .rate = rate.value_or(Rate{}),
         .line = lines_.number()});
  }

  [[noreturn]] void fail(std::string_view expected) const {
    lines_.fail(lines_.terminated() ? fmt::format("expected {}", expected)
                                    : "the file ends in the middle of this line; it is truncated");
  }

  LineReader& lines_;
  ClaimedCables claimed_;
  Node next_;  // what the KEY=VALUE lines say of the node to come
  bool has_rates_ = false;
};

}  // namespace

bool starts_node_records(std::string_view line) {
  Scanner scanner(line);
  return line.starts_with("vendid=") || line.starts_with("switchguid=") ||
         line.starts_with("caguid=") || (take_heading(scanner) && scanner.skip_past("\""));
}

Topology read_node_records(LineReader& lines) { return RecordReader(lines).read(); }

}  // namespace ibmedic::fabric
