#pragma once

#include <filesystem>
#include <string>

#include "lib/fabric/fabric.hpp"

namespace ibmedic::bench {

inline constexpr int kRails = 8;
inline constexpr int kHalf = 32;  // of a switch's ports: the first lead down, and the others up

// Three tiers of 64-port switches, routed by destination. Each leaf has one rail of 32 hosts.
class FatTree {
 public:
  // Subnets differ in their hosts' names and GUIDs, and have the same LIDs.
  explicit FatTree(int hosts, int subnet = 0);

  static std::string host_name(int host);
  static std::string device_name(int rail) { return "mlx5_" + std::to_string(rail); }

  const fabric::Fabric& fabric() const { return fabric_; }
  int subnet() const { return subnet_; }
  int first_host() const { return subnet_ * hosts_; }
  // Ports are numbered host by host.
  fabric::PortRef place(int port) const;
  fabric::NodeId leaf(int number) const { return number; }
  fabric::NodeId spine(int pod, int number) const;
  fabric::NodeId core(int group, int number) const;

  // As topology.txt and routes.txt.
  void write(const std::filesystem::path& folder) const;

 private:
  void add_nodes();
  void add_trunks();
  void route(int leaf, int slot, fabric::Lid lid);

  int hosts_;
  int subnet_;
  int leaves_;
  int pods_;
  int cores_in_group_;
  fabric::Fabric fabric_;
};

}  // namespace ibmedic::bench
