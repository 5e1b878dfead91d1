#include "lib/rdma/device.hpp"

#include <dlfcn.h>
#include <endian.h>
#include <fmt/format.h>
#include <net/if.h>

#include <algorithm>
#include <utility>

#include "lib/host/interfaces.hpp"
#include "lib/host/routes.hpp"
#include "lib/host/sysfs.hpp"

namespace ibmedic::rdma {
namespace {

// The list ends in a null pointer.
using DeviceList = std::unique_ptr<ibv_device*, decltype(&ibv_free_device_list)>;

Handle<ibv_context> open_by_name(const std::string& name) {
  const DeviceList list(ibv_get_device_list(nullptr), ibv_free_device_list);
  for (ibv_device** device = list.get(); device != nullptr && *device != nullptr; ++device) {
    if (name == ibv_get_device_name(*device)) {
      return own(ibv_open_device(*device), "ibv_open_device");
    }
  }
  throw VerbsError("ibv_get_device_list", ENODEV);
}

// As NCCL and UCX find out: with no descriptor, a driver that has the call fails for that.
bool lacks_dmabuf(ibv_pd* domain) {
  // RHEL 8 began with a library that lacks it.
  const auto call =
      reinterpret_cast<decltype(&ibv_reg_dmabuf_mr)>(dlsym(RTLD_DEFAULT, "ibv_reg_dmabuf_mr"));
  return call == nullptr || (call(domain, 0, 0, 0, -1, 0) == nullptr &&
                             (errno == EOPNOTSUPP || errno == EPROTONOSUPPORT));
}

Gid to_gid(const ibv_gid& gid) { return std::to_array(gid.raw); }

}  // namespace

std::set<std::string> verbs_devices() {
  const DeviceList list(ibv_get_device_list(nullptr), ibv_free_device_list);
  std::set<std::string> names;
  for (ibv_device** device = list.get(); device != nullptr && *device != nullptr; ++device) {
    names.insert(ibv_get_device_name(*device));
  }
  return names;
}

Device::Device(const std::string& name)
    : name_(name), context_(open_by_name(name)), pd_(own(ibv_alloc_pd(context()), "ibv_alloc_pd")) {
  check(ibv_query_device_ex(context(), nullptr, &attributes_), "ibv_query_device_ex");
  lacks_dmabuf_ = lacks_dmabuf(pd());
}

std::optional<DeviceClock> Device::clock() const {
  if (attributes_.completion_timestamp_mask == 0 || attributes_.hca_core_clock == 0) {
    return std::nullopt;
  }
  return DeviceClock{attributes_.completion_timestamp_mask, attributes_.hca_core_clock};
}

std::optional<std::uint64_t> Device::read_clock() const {
  ibv_values_ex values{.comp_mask = IBV_VALUES_MASK_RAW_CLOCK};
  if (ibv_query_rt_values_ex(context(), &values) != 0 ||
      (values.comp_mask & IBV_VALUES_MASK_RAW_CLOCK) == 0) {
    return std::nullopt;
  }
  // Despite the type, these are ticks.
  return std::uint64_t{1'000'000'000} * values.raw_clock.tv_sec + values.raw_clock.tv_nsec;
}

PortInfo Device::query_port(int number, const PathOptions& options) const {
  ibv_port_attr attributes{};
  check(ibv_query_port(context(), number, &attributes), "ibv_query_port");
  PortInfo port{.device = name_,
                .number = number,
                .infiniband = attributes.link_layer == IBV_LINK_LAYER_INFINIBAND,
                .state = static_cast<PortState>(std::clamp<int>(attributes.state, 1, 4))};
  host::Sysfs().complete(port);
  port.lacks_dmabuf = lacks_dmabuf_;
  if (context_->device->transport_type != IBV_TRANSPORT_IB) {
    port.unsupported = is_iwarp() ? "iWARP has no datagrams and no connections made by hand"
                                  : "its transport is neither InfiniBand nor RoCE";
    return port;
  }
  port.address.mtu = 128U << attributes.active_mtu;
  if (port.infiniband) {
    port.address.lid = attributes.lid;
    port.address.needs_grh = (attributes.flags & IBV_QPF_GRH_REQUIRED) != 0;
    port.sm_lid = attributes.sm_lid;
    address_infiniband(port, attributes.gid_tbl_len);
  } else {
    address_roce(port, attributes.gid_tbl_len, options);
  }
  if (port.active()) {
    join_partition(port, attributes.pkey_tbl_len, options);
  }
  return port;
}

void Device::address_infiniband(PortInfo& port, int table_size) const {
  ibv_gid gid{};
  check(ibv_query_gid(context(), port.number, 0, &gid), "ibv_query_gid");
  port.address.gid = to_gid(gid);
  port.guid = host::guid_of(port.address.gid);
  // Behind routers, the subnet manager gives each port a second GID, by which jobs are addressed.
  constexpr int kRoutable = 1;
  if (table_size > kRoutable && ibv_query_gid(context(), port.number, kRoutable, &gid) == 0 &&
      PortAddress{.gid = to_gid(gid)}.flid() != 0 && host::guid_of(to_gid(gid)) != 0) {
    port.address.gid = to_gid(gid);
    port.gid_index = kRoutable;
  }
  for (const auto& interface : host::interface_addresses()) {
    if (interface.ipoib_guid == port.guid && port.ip.empty() &&
        !host::is_link_local(interface.address)) {
      port.ip = host::format_ip(interface.address);
    }
  }
}

void Device::address_roce(PortInfo& port, int table_size, const PathOptions& options) const {
  if (table_size == 0) {
    port.unusable = "RoCE is off on it";  // or it is a representor; the query would fail
    return;
  }
  // The call wants room for every port's entries.
  std::vector<ibv_gid_entry> entries(static_cast<std::size_t>(table_size) * limits().phys_port_cnt);
  const ssize_t count = ibv_query_gid_table(context(), entries.data(), entries.size(), 0);
  if (count < 0) {
    throw VerbsError("ibv_query_gid_table", static_cast<int>(-count));
  }
  std::vector<GidEntry> table;
  const unsigned way_out = if_nametoindex(host::default_route_interface().c_str());
  for (const ibv_gid_entry& entry : std::span(entries).first(count)) {
    if (std::cmp_equal(entry.port_num, port.number)) {
      table.push_back({static_cast<int>(entry.gid_index), to_gid(entry.gid),
                       entry.gid_type == IBV_GID_TYPE_ROCE_V2, entry.ndev_ifindex});
      port.default_route |= way_out != 0 && entry.ndev_ifindex == way_out;
    }
  }
  const auto chosen = choose_gid(table, options.gid_index);
  if (!chosen) {
    port.unusable = options.gid_index
                        ? fmt::format("its GID table has no entry {}", *options.gid_index)
                        : "its GID table is empty";
    return;
  }
  port.gid_index = chosen->index;
  port.address.gid = chosen->gid;
  port.interface = chosen->interface;
  port.answers_any_arp = host::is_ipv4(chosen->gid) && host::answers_any_arp(chosen->interface);
  if (host::is_link_local(chosen->gid)) {
    return;  // every segment has this prefix, so it says nothing of who can be reached
  }
  port.ip = host::format_ip(chosen->gid);
  port.subnet = host::subnet_of(chosen->gid, chosen->interface, host::interface_addresses());
  if (!port.subnet.empty() && !chosen->roce_v2) {
    port.subnet += " (RoCE v1)";
  }
}

void Device::join_partition(PortInfo& port, int table_size, const PathOptions& options) const {
  std::vector<std::uint16_t> table;
  for (int index = 0; index < table_size; ++index) {
    __be16 pkey = 0;
    check(ibv_query_pkey(context(), port.number, index, &pkey), "ibv_query_pkey");
    table.push_back(be16toh(pkey));
    if (table.back() == (options.pkey.value_or(0xffff) | kFullMember)) {
      break;  // none can be better, and each entry is a read of sysfs
    }
  }
  const auto wanted = port.infiniband ? options.pkey : std::nullopt;
  if (const auto index = choose_pkey(table, wanted)) {
    port.pkey_index = *index;
    port.address.pkey = table[*index];
  } else {
    port.unusable = wanted ? fmt::format("it is no member of partition 0x{:04x}", *wanted)
                           : "it is a member of no partition";
  }
}

AsyncEvents Device::take_events() const {
  AsyncEvents events;
  ibv_async_event event{};
  while (ibv_get_async_event(context(), &event) == 0) {
    const ibv_event_type type = event.event_type;
    const int port = event.element.port_num;
    ibv_ack_async_event(&event);
    if (type == IBV_EVENT_PORT_ERR) {
      events.ports_lost.push_back(port);
    }
    events.fatal |= type == IBV_EVENT_DEVICE_FATAL;
    if (type != IBV_EVENT_COMM_EST) {
      events.names.emplace_back(ibv_event_type_str(type));
    }
  }
  events.fatal |= errno != EAGAIN && errno != EINTR;
  return events;
}

}  // namespace ibmedic::rdma
