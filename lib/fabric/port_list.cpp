// The output of `ibnetdiscover -p`: a line for each port, such as
//   CA  90  1 0x001175000077f8e0 4x DDR - SW  13  6 0x00066a00ec002e04 ( 'node8 HCA-1' - 'leaf' )
// It has no node GUIDs, so each port of an adapter becomes a node of its own.

#include <fmt/format.h>

#include <unordered_map>

#include "lib/fabric/cable_claims.hpp"
#include "lib/fabric/scanner.hpp"
#include "lib/fabric/topology_formats.hpp"

namespace ibmedic::fabric {
namespace {

constexpr Lid kMaxLid = 0xFFFF;

struct End {
  NodeKind kind = NodeKind::kSwitch;
  Lid lid = 0;
  PortNumber port = 0;
  Guid guid = 0;
};

std::optional<NodeKind> take_kind(Scanner& scanner) {
  if (scanner.take("SW")) {
    return NodeKind::kSwitch;
  }
  if (scanner.take("CA")) {
    return NodeKind::kAdapter;
  }
  return scanner.take("RT") ? std::optional(NodeKind::kRouter) : std::nullopt;
}

std::optional<End> take_end(Scanner& scanner) {
  const auto kind = take_kind(scanner);
  const auto lid = scanner.decimal(kMaxLid);
  const auto port = scanner.decimal(kMaxPortNumber);
  const auto guid = scanner.rest().starts_with("0x") ? scanner.hex() : std::nullopt;
  if (!kind || !lid || !port || !guid) {
    return std::nullopt;
  }
  return End{.kind = *kind,
             .lid = static_cast<Lid>(*lid > kMaxUnicastLid ? 0 : *lid),
             .port = static_cast<PortNumber>(*port),
             .guid = *guid};
}

class PortListReader {
 public:
  explicit PortListReader(LineReader& lines) : lines_(lines) {}

  Topology read() {
    do {
      if (Scanner scanner(lines_.line()); take_kind(scanner) && scanner.decimal(kMaxLid)) {
        read_port();
      }
    } while (lines_.next());
    return connect_claims(std::move(claimed_), lines_);
  }

 private:
  void read_port() {
    Scanner scanner(lines_.line());
    const auto own = take_end(scanner);
    const std::string width(scanner.word());
    const auto rate = parse_rate(width + std::string(scanner.word()));
    const bool cabled = scanner.take("-");
    const auto peer = cabled ? take_end(scanner) : std::nullopt;
    std::optional<std::string_view> description;
    if (scanner.skip_past("'")) {
      description = cabled ? scanner.until("' - '") : scanner.until_last("'");
    }
    const bool closed = scanner.skip_past("' )") || scanner.rest().ends_with(')');
    if (!own || !rate || !description || (cabled && (!peer || !closed))) {
      lines_.fail(lines_.terminated()
                      ? "expected a port as `ibnetdiscover -p` lists it, all on one line"
                      : "the file ends in the middle of this line; it is truncated");
    }
    const NodeId node = node_of(*own, *description);
    if (peer) {
      claimed_.claims.push_back({.from = {.node = node, .port = own->port},
                                 .peer = format_guid(peer->guid),
                                 .peer_port = peer->port,
                                 .rate = *rate,
                                 .line = lines_.number()});
    }
  }

  NodeId node_of(const End& end, std::string_view description) {
    Topology& topology = claimed_.topology;
    const bool is_switch = end.kind == NodeKind::kSwitch;
    auto id = static_cast<NodeId>(topology.nodes.size());
    if (is_switch) {
      id = switches_.emplace(end.guid, id).first->second;
    }
    if (id == topology.nodes.size()) {
      claimed_.size.add_node(end.kind, description);
      topology.add_node(end.kind, end.guid, std::string(description), 0);
      claimed_.ids.push_back(format_guid(end.guid));
    }
    std::vector<Port>& ports = topology.nodes[id].ports;
    if (end.port >= ports.size()) {
      claimed_.size.add_ports(end.port + 1 - ports.size());
      ports.resize(end.port + 1);
    }
    Port& addressed = ports[is_switch ? 0 : end.port];
    addressed.guid = end.guid;
    addressed.lid = end.lid;
    addressed.inactive = end.lid == 0;
    return id;
  }

  LineReader& lines_;
  ClaimedCables claimed_;
  std::unordered_map<Guid, NodeId> switches_;
};

}  // namespace

bool starts_port_list(std::string_view line) {
  Scanner scanner(line);
  return take_end(scanner).has_value();
}

Topology read_port_list(LineReader& lines) { return PortListReader(lines).read(); }

}  // namespace ibmedic::fabric
