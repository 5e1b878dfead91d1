#include "tests/bench/scale_fat_tree.hpp"

#include <fmt/format.h>

#include <bit>
#include <fstream>

#include "lib/base/error.hpp"
#include "lib/fabric/topology_formats.hpp"

namespace ibmedic::bench {
namespace {

constexpr fabric::Rate kRate{4, fabric::Speed::kNdr};

fabric::PortRef at(fabric::NodeId node, int index) {
  return {node, static_cast<fabric::PortNumber>(index + 1)};
}

int leaf_of(int port) { return (port / kRails / kHalf * kRails) + (port % kRails); }
int slot_of(int port) { return port / kRails % kHalf; }

}  // namespace

FatTree::FatTree(int hosts, int subnet)
    : hosts_(hosts),
      subnet_(subnet),
      leaves_((hosts + kHalf - 1) / kHalf * kRails),
      pods_((leaves_ + kHalf - 1) / kHalf),
      cores_in_group_(std::max<int>(std::bit_ceil<unsigned>(pods_) / 2, 1)) {
  if (hosts < 1 || pods_ > kHalf) {
    throw Error("the tree has room for 1 to 4096 hosts");
  }
  add_nodes();
  add_trunks();
  const int ports = hosts * kRails;
  fabric_.routes.tables.resize(fabric_.topology.nodes.size());
  std::fill_n(fabric_.routes.tables.begin(), place(0).node,
              std::vector<std::uint8_t>(ports + 1, fabric::kNoRoute));
  for (int port = 0; port < ports; ++port) {
    route(leaf_of(port), slot_of(port), port + 1);
  }
}

std::string FatTree::host_name(int host) { return fmt::format("node{:04}", host + 1); }

fabric::NodeId FatTree::spine(int pod, int number) const {
  return leaves_ + (pod * kHalf) + number;
}

fabric::NodeId FatTree::core(int group, int number) const {
  return spine(pods_, 0) + (group * cores_in_group_) + number;
}

fabric::PortRef FatTree::place(int port) const { return at(core(kHalf, 0) + port, 0); }

void FatTree::add_nodes() {
  fabric::Topology& topology = fabric_.topology;
  for (fabric::NodeId id = 0; id < place(0).node; ++id) {
    const char* const tier = id < spine(0, 0) ? "leaf" : id < core(0, 0) ? "spine" : "core";
    topology.add_node(fabric::NodeKind::kSwitch, 0xfc6a1c0300000000 + id,
                      fmt::format("{}{:04}", tier, id), 2 * kHalf);
    topology.nodes[id].ports[0].lid = (hosts_ * kRails) + 1 + id;
  }
  for (int port = 0; port < hosts_ * kRails; ++port) {
    const fabric::Guid guid = 0xa088c20300000000 + (first_host() * kRails) + port;
    topology.add_node(fabric::NodeKind::kAdapter, guid,
                      host_name(first_host() + (port / kRails)) + " " + device_name(port % kRails),
                      1);
    topology.connect(place(port), at(leaf(leaf_of(port)), slot_of(port)), kRate);
    topology.port(place(port)).guid = guid;
    topology.port(place(port)).lid = port + 1;
  }
}

void FatTree::add_trunks() {
  const int parallel = kHalf / cores_in_group_;
  for (int up = 0; up < kHalf; ++up) {
    for (int number = 0; number < leaves_; ++number) {
      fabric_.topology.connect(at(leaf(number), kHalf + up),
                               at(spine(number / kHalf, up), number % kHalf), kRate);
    }
    for (int pod = 0; pod < pods_; ++pod) {
      for (int group = 0; group < kHalf; ++group) {
        fabric_.topology.connect(at(spine(pod, group), kHalf + up),
                                 at(core(group, up / parallel), (pod * parallel) + (up % parallel)),
                                 kRate);
      }
    }
  }
}

void FatTree::route(int leaf, int slot, fabric::Lid lid) {
  const int parallel = kHalf / cores_in_group_;
  const int home = leaf / kHalf;
  const int up = leaf % kHalf;
  auto& tables = fabric_.routes.tables;
  for (int number = 0; number < leaves_; ++number) {
    tables[number][lid] = 1 + (number == leaf ? slot : kHalf + slot);
  }
  for (fabric::NodeId id = spine(0, 0); id < core(0, 0); ++id) {
    tables[id][lid] = 1 + (id >= spine(home, 0) && id < spine(home + 1, 0) ? up : kHalf + up);
  }
  for (fabric::NodeId id = core(0, 0); id < core(kHalf, 0); ++id) {
    tables[id][lid] = 1 + (home * parallel) + (up % parallel);
  }
}

void FatTree::write(const std::filesystem::path& folder) const {
  std::ofstream topology(folder / "topology.txt");
  fabric::write_node_records(topology, fabric_);
  // As OpenSM dumps them, but without its comments, which would make 6 GB of it.
  std::ofstream routes(folder / "routes.txt");
  const int top = hosts_ * kRails;
  std::string lines;
  for (int lid = 1; lid <= top; ++lid) {
    lines += fmt::format("0x{:04x} 000\n", lid);
  }
  const std::size_t width = lines.size() / top;
  for (fabric::NodeId id = 0; id < place(0).node; ++id) {
    const fabric::Node& node = fabric_.topology.nodes[id];
    for (int lid = 1; lid <= top; ++lid) {
      const int port = fabric_.routes.tables[id][lid];
      lines[(lid * width) - 3] = static_cast<char>('0' + (port / 10));
      lines[(lid * width) - 2] = static_cast<char>('0' + (port % 10));
    }
    routes << fmt::format("Unicast lids [0-{}] of switch Lid {} guid {} ('{}'):\n", top,
                          node.ports[0].lid, format_guid(node.guid), node.name)
           << lines << top << " lids dumped\n";
  }
  if (!topology.flush() || !routes.flush()) {
    throw Error("cannot write the fabric's files in " + folder.string());
  }
}

}  // namespace ibmedic::bench
