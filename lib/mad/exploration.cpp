#include "lib/mad/exploration.hpp"

#include <algorithm>
#include <numeric>
#include <unordered_map>
#include <utility>

#include "lib/base/error.hpp"
#include "lib/fabric/port_numbers.hpp"
#include "lib/fabric/size_limit.hpp"

namespace ibmedic::mad {
namespace {

using fabric::NodeId;
using fabric::PortNumber;
using fabric::PortRef;

constexpr std::size_t kMaxHops = 63;
constexpr std::uint8_t kQdr = 4;

Request port_request(const Exploration& found, PortRef ref, Attribute attribute) {
  return {.path = found.port(ref).path, .attribute = attribute, .index = ref.port};
}

// Goes outward a hop at a time, so that each node gets a shortest path.
class Explorer {
 public:
  explicit Explorer(Client& client) : client_(client) {}

  Exploration run() {
    const Reply local = client_.ask(Request{});
    const auto origin = local.answered() ? arrive({}, decode_node_info(local)) : std::nullopt;
    if (!origin) {
      throw Error(
          "the local adapter does not answer subnet management packets; if the fabric has an "
          "M_Key, set sweep.m_key_file");
    }
    found_.origin = *origin;
    while (!new_ports_.empty()) {
      describe_new_nodes();
      const std::vector<PortRef> ports = std::exchange(new_ports_, {});
      read_ports(ports);
      step_through(ports);
    }
    read_fdr10();
    return std::move(found_);
  }

 private:
  // Notes the node at the end of `path`, and gives the port by which the path enters it.
  std::optional<PortRef> arrive(const Path& path, const NodeInfo& info) {
    if (info.entry_port > info.port_count) {
      return std::nullopt;
    }
    const auto [entry, fresh] = ids_.emplace(info.guid, static_cast<NodeId>(found_.nodes.size()));
    const NodeId id = entry->second;
    if (fresh) {
      size_.add_node(info.kind, "");
      size_.add_ports(info.port_count);
      found_.nodes.push_back({.info = info,
                              .path = path,
                              .ports = std::vector<Exploration::Port>(info.port_count + 1)});
    }
    Exploration::Node& node = found_.nodes[id];
    // An adapter's ports do not relay to each other, so each has a path of its own.
    for (const PortNumber number : fabric::port_numbers(node, 0)) {
      Exploration::Port& port = node.ports[number];
      if (!port.asked && (node.is_switch() || number == info.entry_port)) {
        port = {.path = path, .guid = info.port_guid, .asked = true};
        new_ports_.push_back({.node = id, .port = number});
      }
    }
    return PortRef{.node = id, .port = info.entry_port};
  }

  void describe_new_nodes() {
    std::vector<Request> requests;
    for (std::size_t id = described_; id < found_.nodes.size(); ++id) {
      const Exploration::Node& node = found_.nodes[id];
      requests.push_back({.path = node.path, .attribute = Attribute::kNodeDescription});
      if (node.is_switch()) {
        requests.push_back({.path = node.path, .attribute = Attribute::kSwitchInfo});
      }
    }
    const std::vector<Reply> replies = client_.ask(requests);
    for (auto reply = replies.begin(); described_ < found_.nodes.size(); ++described_, ++reply) {
      Exploration::Node& node = found_.nodes[described_];
      node.description = reply->answered() ? decode_description(*reply) : "";
      if (node.is_switch() && (++reply)->answered()) {
        node.switch_info = decode_switch_info(*reply);
      }
    }
  }

  std::vector<Reply> ask_ports(const std::vector<PortRef>& ports, Attribute attribute) {
    std::vector<Request> requests;
    requests.reserve(ports.size());
    for (const PortRef ref : ports) {
      requests.push_back(port_request(found_, ref, attribute));
    }
    return client_.ask(requests);
  }

  void read_ports(const std::vector<PortRef>& ports) {
    const std::vector<Reply> replies = ask_ports(ports, Attribute::kPortInfo);
    for (std::size_t index = 0; index < ports.size(); ++index) {
      if (replies[index].answered()) {
        found_.port(ports[index]).info = decode_port_info(replies[index]);
      } else if (replies[index].outcome == Outcome::kRefused) {
        found_.port(ports[index]).info = PortInfo{};  // such as the unused half of a split port
      }
    }
  }

  // A trunk is crossed from both ends, since two switches with one GUID show only in the way back.
  void step_through(const std::vector<PortRef>& ports) {
    std::vector<PortRef> exits;
    std::vector<Request> requests;
    for (const PortRef ref : ports) {
      const Exploration::Port& port = found_.port(ref);
      const bool relays = found_.nodes[ref.node].is_switch() || ref == found_.origin;
      if (relays && ref.port != 0 && port.info && port.info->up && port.path.size() < kMaxHops) {
        exits.push_back(ref);
        requests.push_back({.path = port.path + static_cast<char>(ref.port)});
      }
    }
    const std::vector<Reply> replies = client_.ask(requests);
    // Of several paths to a node, keep one that lost no packet.
    std::vector<std::size_t> order(exits.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, {},
                      [&](std::size_t index) { return std::pair(replies[index].attempts, index); });
    for (const std::size_t index : order) {
      if (replies[index].answered()) {
        const auto entry = arrive(requests[index].path, decode_node_info(replies[index]));
        found_.port(exits[index]).leads_to = entry;
      }
    }
  }

  void read_fdr10() {
    std::vector<PortRef> ports;
    for (NodeId id = 0; id < found_.nodes.size(); ++id) {
      const Exploration::Node& node = found_.nodes[id];
      for (PortNumber number = 1; number < node.ports.size() && node.info.may_run_fdr10();
           ++number) {
        const auto& info = node.ports[number].info;
        if (info && info->speed.active == kQdr && info->extended_speed.active == 0 &&
            info->xdr_speed.active == 0) {
          ports.push_back({.node = id, .port = number});
        }
      }
    }
    const std::vector<Reply> replies = ask_ports(ports, Attribute::kVendorPortInfo);
    for (std::size_t index = 0; index < ports.size(); ++index) {
      if (replies[index].answered()) {
        found_.port(ports[index]).fdr10 = decode_fdr10(replies[index]);
      }
    }
  }

  Client& client_;
  Exploration found_;
  fabric::SizeLimit size_;
  std::unordered_map<fabric::Guid, NodeId> ids_;
  std::size_t described_ = 0;
  std::vector<PortRef> new_ports_;
};

}  // namespace

Exploration explore(Client& client) { return Explorer(client).run(); }

bool has_changed(Client& client, const Exploration& last) {
  std::vector<PortRef> ports;
  std::vector<Request> requests;
  for (NodeId id = 0; id < last.nodes.size(); ++id) {
    for (const PortNumber number : fabric::port_numbers(last.nodes[id], 0)) {
      const PortRef ref{.node = id, .port = number};
      const Exploration::Port& port = last.port(ref);
      const bool covered =
          port.leads_to && *port.leads_to < ref && last.nodes[port.leads_to->node].is_switch();
      if (port.info && (ref == last.origin || (last.nodes[id].is_switch() && !covered))) {
        ports.push_back(ref);
        requests.push_back(port_request(last, ref, Attribute::kPortInfo));
      }
    }
  }
  const std::vector<Reply> replies = client.ask(requests);
  for (std::size_t index = 0; index < ports.size(); ++index) {
    const Reply& reply = replies[index];
    if (reply.outcome == Outcome::kSilent ||
        (reply.answered() ? decode_port_info(reply) : PortInfo{}) != last.port(ports[index]).info) {
      return true;
    }
  }
  return false;
}

}  // namespace ibmedic::mad
