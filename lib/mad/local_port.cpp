#include "lib/mad/local_port.hpp"

#include <endian.h>
#include <fmt/format.h>
#include <infiniband/umad.h>

#include <algorithm>
#include <memory>
#include <span>
#include <vector>

#include "lib/base/error.hpp"

namespace ibmedic::mad {
namespace {

constexpr unsigned kPortActive = 4;
constexpr unsigned kPhysicalLinkUp = 5;
// Set where a port has no QP0: virtual functions, and the data half of a multi-plane port.
constexpr std::uint32_t kNoSubnetManagement = 0x400;

struct Candidate {
  UmadPort port;
  std::uint64_t guid = 0;
  bool managing = false;
  bool active = false;
  bool up = false;

  auto rank() const { return std::tuple(!managing, !active, !up, port.device, port.number); }
};

// Performance agents answer in the default partition, and only to its full members where they are
// limited ones themselves.
int default_partition_index(const umad_port_t& port) {
  const std::span pkeys(port.pkeys, port.pkeys_size);
  for (const std::uint16_t wanted : {0xFFFF, 0x7FFF}) {
    if (const auto found = std::ranges::find(pkeys, wanted); found != pkeys.end()) {
      return static_cast<int>(found - pkeys.begin());
    }
  }
  return 0;
}

// The best first.
std::vector<Candidate> list_ports() {
  umad_init();
  std::vector<Candidate> all;
  const std::unique_ptr<umad_device_node, decltype(&umad_free_ca_device_list)> devices(
      umad_get_ca_device_list(), &umad_free_ca_device_list);
  for (const umad_device_node* node = devices.get(); node != nullptr; node = node->next) {
    umad_ca_t adapter{};
    if (umad_get_ca(node->ca_name, &adapter) < 0) {
      continue;
    }
    for (const umad_port_t* port : adapter.ports) {
      if (port != nullptr && std::string_view(port->link_layer) != "Ethernet") {
        all.push_back({.port = {node->ca_name, port->portnum, default_partition_index(*port)},
                       .guid = port->port_guid,
                       .managing = (be32toh(port->capmask) & kNoSubnetManagement) == 0,
                       .active = port->state == kPortActive,
                       .up = port->phys_state == kPhysicalLinkUp});
      }
    }
    umad_release_ca(&adapter);
  }
  std::ranges::sort(all, {}, &Candidate::rank);
  return all;
}

LocalPort halves_of(const Candidate& one, const std::vector<Candidate>& all) {
  const auto half = std::ranges::find_if(all, [&](const Candidate& other) {
    return one.managing && !other.managing && one.guid != 0 && other.guid == one.guid;
  });
  return {one.port, half == all.end() ? one.port : half->port};
}

bool is_wanted(const LocalPort& local, const PortChoice& wanted) {
  const auto is_named = [&](const UmadPort& port) {
    return port.device == wanted.device && (wanted.port == 0 || port.number == wanted.port);
  };
  const auto is_free = [&](const UmadPort& port) {
    return !wanted.leave_alone || !wanted.leave_alone(port.device, port.number);
  };
  if (!wanted.device.empty()) {
    return is_named(local.subnet) || is_named(local.performance);
  }
  return (wanted.port == 0 || local.subnet.number == wanted.port) && is_free(local.subnet) &&
         is_free(local.performance) &&
         (!wanted.fits || wanted.fits(local.performance.device, local.performance.number));
}

}  // namespace

std::string name_of(const UmadPort& port) {
  return port.number == 1 ? port.device : fmt::format("{}:{}", port.device, port.number);
}

std::vector<std::pair<UmadPort, std::uint64_t>> active_ports(const PortChoice& wanted) {
  const std::vector<Candidate> all = list_ports();
  std::vector<std::pair<UmadPort, std::uint64_t>> ports;
  for (const Candidate& one : all) {
    if (const LocalPort local = halves_of(one, all);
        one.managing && one.active && is_wanted(local, wanted)) {
      ports.emplace_back(local.performance, be64toh(one.guid));
    }
  }
  return ports;
}

LocalPort choose_port(const PortChoice& wanted) {
  const std::vector<Candidate> all = list_ports();
  for (const Candidate& one : all) {
    if (const LocalPort local = halves_of(one, all); is_wanted(local, wanted)) {
      return local;
    }
  }
  if (wanted.fits && std::ranges::any_of(all, [&](const Candidate& one) {
        return is_wanted(halves_of(one, all), {wanted.device, wanted.port, wanted.leave_alone});
      })) {
    throw Error("this host has no InfiniBand port on this fabric");
  }
  throw Error(fmt::format("this host has no InfiniBand port{}{}",
                          wanted.port == 0 ? "" : fmt::format(" {}", wanted.port),
                          !wanted.device.empty() ? " on " + wanted.device
                          : all.empty() || wanted.port != 0
                              ? ""
                              : " but excluded ones and NVSwitch bridges"));
}

}  // namespace ibmedic::mad
