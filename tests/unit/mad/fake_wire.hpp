#pragma once

#include <algorithm>
#include <deque>
#include <functional>
#include <map>
#include <vector>

#include "lib/fabric/topology.hpp"
#include "lib/mad/wire.hpp"

namespace ibmedic::mad {

// Answers as hardware that ibsim cannot play. It writes each field at its byte in the InfiniBand
// specification, and so checks the decoders' use of libibmad.
class FakeWire : public Wire {
 public:
  struct Port {
    fabric::PortRef peer;
    std::map<std::size_t, std::uint8_t> info;  // bytes of PortInfo that differ from 4xQDR
    bool fdr10 = false;
    std::uint64_t symbol_errors = 0;
  };

  struct Node {
    std::string description;
    fabric::Guid guid = 0;
    fabric::Lid lid = 0;
    std::vector<Port> ports;
    std::vector<std::uint8_t> table;  // only a switch has one
    bool silent = false;
    bool wide_counters = false;
    bool manages = false;
  };

  fabric::NodeId add(const std::string& description, bool is_switch) {
    const auto lid = static_cast<fabric::Lid>(nodes.size() + 1);
    nodes.push_back({.description = description,
                     .guid = lid * fabric::Guid{0x100},
                     .lid = lid,
                     .ports = std::vector<Port>(is_switch ? 9 : 2),
                     .table = std::vector<std::uint8_t>(is_switch ? 700 : 0, lid)});
    return lid - 1;
  }

  Port& port(fabric::PortRef ref) { return nodes[ref.node].ports[ref.port]; }

  void connect(fabric::PortRef a, fabric::PortRef b) {
    port(a).peer = b;
    port(b).peer = a;
  }

  void disconnect(fabric::PortRef end) {
    port(port(end).peer).peer = {};
    port(end).peer = {};
  }

  void send(std::uint32_t id, const Request& request) override {
    ++sent[request.attribute];
    const fabric::PortRef target = loses && loses(request) ? fabric::PortRef{} : reach(request);
    flights_.push_back({.id = id, .reply = answer(request, target)});
    std::size_t& most = request.route == Route::kPerformance ? most_performance : most_subnet;
    most = std::max(most, request.route == Route::kVendor ? 0 : flights_.size());
  }

  std::optional<Arrival> receive(std::chrono::milliseconds /*wait*/) override {
    // The newest first, since a fabric keeps no order.
    const Arrival arrival = flights_.back();
    flights_.pop_back();
    return arrival;
  }

  std::vector<Node> nodes;  // the first is the local one
  std::function<bool(const Request&)> loses;
  std::map<Attribute, int> sent;
  std::size_t most_subnet = 0;  // packets in flight
  std::size_t most_performance = 0;

 private:
  fabric::PortRef reach(const Request& request) {
    fabric::PortRef at{.node = 0, .port = 1};
    if (request.route != Route::kDirected) {
      at.node = std::ranges::find(nodes, request.lid, &Node::lid) - nodes.begin();
    }
    for (const char exit : request.path) {
      if (at.node != fabric::kNoNode) {
        at = nodes[at.node].silent ? fabric::PortRef{} : nodes[at.node].ports.at(exit).peer;
      }
    }
    return at.node >= nodes.size() || nodes[at.node].silent ? fabric::PortRef{} : at;
  }

  static void put(Reply& reply, std::size_t offset, std::size_t bytes, std::uint64_t value) {
    for (; bytes > 0; value >>= 8U) {
      reply.data.at(offset + --bytes) = static_cast<std::uint8_t>(value);
    }
  }

  static void put_port_info(Reply& reply, const Node& node, std::uint32_t number) {
    const Port& port = node.ports.at(number);
    put(reply, 16, 2, node.lid);
    put(reply, 20, 4, node.manages ? 2 : 0);
    put(reply, 29, 3, 0x030302);  // widths: enabled, supported, active
    put(reply, 32, 1, number == 0 || port.peer.node != fabric::kNoNode ? 0x74 : 0x71);
    put(reply, 35, 1, 0x47);
    for (const auto& [offset, value] : port.info) {
      reply.data.at(offset) = value;
    }
  }

  static void put_counters(Reply& reply, const Node& node, const Request& request) {
    const std::uint64_t errors = node.ports.at(request.index).symbol_errors;
    if (request.attribute == Attribute::kClassPortInfo) {
      put(reply, 4, 4, node.wide_counters ? 2U << 5U : 0);
    } else if (request.attribute == Attribute::kPortCounters) {
      put(reply, 4, 2, std::min<std::uint64_t>(errors, 0xFFFF));
    } else {
      put(reply, 72, 8, node.wide_counters ? errors : 0);
    }
  }

  [[nodiscard]] Reply answer(const Request& request, fabric::PortRef at) const {
    if (at.node == fabric::kNoNode || request.route == Route::kVendor) {
      return {};
    }
    const Node& node = nodes[at.node];
    Reply reply{.outcome = Outcome::kAnswered};
    if (request.route == Route::kPerformance) {
      put_counters(reply, node, request);
      return reply;
    }
    switch (request.attribute) {
      case Attribute::kNodeInfo:
        put(reply, 2, 1, node.table.empty() ? 1 : 2);
        put(reply, 3, 1, node.ports.size() - 1);
        put(reply, 12, 8, node.guid);
        put(reply, 20, 8, node.guid + (node.table.empty() ? at.port : 0));
        put(reply, 30, 2, node.table.empty() ? 0x1003 : 0xC738);
        put(reply, 36, 1, at.port);
        put(reply, 37, 3, 0x2C9);
        break;
      case Attribute::kNodeDescription:
        std::ranges::copy(node.description, reply.data.begin());
        break;
      case Attribute::kSwitchInfo:
        put(reply, 6, 2, node.table.size() - 1);
        break;
      case Attribute::kPortInfo:
        put_port_info(reply, node, request.index);
        break;
      case Attribute::kForwardingTable:
        for (std::size_t lid = request.index * 64, n = 0; n < 64 && lid < node.table.size(); ++n) {
          reply.data.at(n) = node.table[lid++];
        }
        break;
      case Attribute::kManagerInfo:
        put(reply, 20, 1, 0x53);  // priority 5, master
        break;
      default:
        for (const std::size_t offset : {7, 11, 15}) {
          put(reply, offset, 1, node.ports.at(request.index).fdr10 ? 1 : 0);
        }
    }
    return reply;
  }

  std::deque<Arrival> flights_;
};

}  // namespace ibmedic::mad
