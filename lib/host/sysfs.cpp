#include "lib/host/sysfs.hpp"

#include <fnmatch.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>

#include "lib/base/error.hpp"
#include "lib/base/text.hpp"
#include "lib/host/ethtool.hpp"
#include "lib/host/files.hpp"
#include "lib/host/interfaces.hpp"
#include "lib/host/traits.hpp"

namespace ibmedic::host {
namespace {

namespace fs = std::filesystem;

// These stick at their widths' maximum.
constexpr std::array<std::pair<const char*, std::uint64_t>, 6> kLinkCounters = {
    {{"link_downed", 0xff},
     {"link_error_recovery", 0xff},
     {"symbol_error", 0xffff},
     {"port_rcv_errors", 0xffff},
     {"local_link_integrity_errors", 0xf},
     {"excessive_buffer_overrun_errors", 0xf}}};

// Of mlx5, then of Soft-RoCE.
constexpr std::array kTransportCounters = {"req_transport_retries_exceeded",
                                           "req_rnr_retries_exceeded",
                                           "local_ack_timeout_err",
                                           "packet_seq_err",
                                           "out_of_buffer",
                                           "rx_icrc_encapsulated",
                                           "retry_exceeded_err",
                                           "retry_rnr_exceeded_err",
                                           "np_ecn_marked_roce_packets",
                                           "np_cnp_sent",
                                           "rp_cnp_handled",
                                           "rx_ecn_marked_pkts",
                                           "tx_cnp_pkts",
                                           "rx_cnp_pkts"};

void read_counter(const fs::path& folder, const char* name, CounterReading& reading) {
  if (const auto value = number_in<std::uint64_t>(folder / name)) {
    reading[name] = *value;
  }
}

std::optional<std::uint64_t> sum(const fs::path& one, const fs::path& other, unsigned unit) {
  const auto first = number_in<std::uint64_t>(one);
  const auto second = first ? number_in<std::uint64_t>(other) : std::nullopt;
  return second ? std::optional((*first + *second) * unit) : std::nullopt;
}

Sysfs::Traffic traffic_in(const fs::path& port) {
  constexpr unsigned kOctetsPerUnit = 4;
  auto bytes =
      sum(port / "counters/port_xmit_data", port / "counters/port_rcv_data", kOctetsPerUnit);
  // Broadcom's, then Soft-RoCE's.
  bytes = bytes ? bytes : sum(port / "hw_counters/tx_bytes", port / "hw_counters/rx_bytes", 1);
  const auto packets =
      bytes ? std::nullopt : sum(port / "hw_counters/sent_pkts", port / "hw_counters/rcvd_pkts", 1);
  return {bytes, packets, bytes || packets};
}

// None where the interface is in no bond that `device` stands for.
std::vector<fs::path> bond_members(const fs::path& interface, const fs::path& all_interfaces,
                                   const std::string& device) {
  std::vector<fs::path> members;
  const std::string names = text_in(interface / "master/bonding/slaves");
  for (const std::string_view name : split(names, ' ')) {
    fs::path member = interface / "master" / ("lower_" + std::string(name));
    member = is_there(member) ? member : all_interfaces / name;
    // One with an RDMA device of its own is judged as that.
    const std::vector<std::string> devices = folders_in(member / "device/infiniband");
    if (!name.empty() && (devices.empty() || devices.front() == device)) {
      members.push_back(std::move(member));
    }
  }
  return members;
}

// A driver that came with the kernel has no version of its own.
std::string driver_of(const fs::path& function) {
  const std::string name = link_name(function / "driver");
  const std::string version = text_in(function / "driver/module/version");
  return name.empty() || version.empty() ? name : name + " " + version;
}

DeviceNode read_node(const fs::path& file, std::string device) {
  DeviceNode node{file, std::move(device)};
  struct stat status{};
  if (stat(file.c_str(), &status) != 0) {
    node.access = errno == ENOENT ? DeviceNode::Access::kMissing : DeviceNode::Access::kRootOnly;
    return node;
  }
  const auto grants = [&](mode_t bits) { return (status.st_mode & bits) == bits; };
  // A group of the site's choosing is a policy, not a fault.
  if (!grants(S_IROTH | S_IWOTH) && !(grants(S_IRGRP | S_IWGRP) && status.st_gid != 0)) {
    node.access = DeviceNode::Access::kRootOnly;
  }
  return node;
}

}  // namespace

std::vector<std::string> Sysfs::devices() const { return folders_in(root_); }

fs::path Sysfs::folder_of(const PortInfo& port) const {
  return root_ / port.device / "ports" / std::to_string(port.number);
}

std::vector<PortInfo> Sysfs::ports(const std::string& device) const {
  std::vector<PortInfo> ports;
  for (const std::string& name : folders_in(root_ / device / "ports")) {
    PortInfo port{.device = device, .number = leading_number<int>(name).value_or(0)};
    const fs::path state_file = folder_of(port) / "state";
    const auto state = number_in<int>(state_file);
    if (!state) {
      throw InputError(state_file, 0, "is missing, or does not read like \"4: ACTIVE\"");
    }
    // 5 is ACTIVE_DEFER, a link that is recovering without having gone down.
    port.state = static_cast<PortState>(std::clamp(*state, 1, 4));
    port.infiniband = text_in(folder_of(port) / "link_layer") == "InfiniBand";
    complete(port);
    ports.push_back(std::move(port));
  }
  return ports;
}

void Sysfs::complete(PortInfo& port) const {
  const fs::path folder = folder_of(port);
  port.physical_state = trim(split(text_in(folder / "phys_state"), ':').back());
  const std::string rate = text_in(folder / "rate");
  port.gbps = leading_number<double>(rate).value_or(0);
  // For Ethernet the kernel makes up a width and a speed that give the rate.
  if (const std::size_t open = rate.find('('); open != std::string::npos && rate.ends_with(')') &&
                                               text_in(folder / "link_layer") == "InfiniBand") {
    trait::set(port, trait::kLink, rate.substr(open + 1, rate.size() - open - 2));
  }
  const std::vector<fs::path> members = interfaces_of(port);
  // Soft-RoCE has no PCI function, and names its interface itself.
  port.wire =
      members.empty() ? text_in(root_ / port.device / "parent") : interface_name(members.front());
  if (members.size() > 1) {
    for (const fs::path& member : members) {
      // The carrier of an interface that is switched off cannot be read.
      if (text_in(member / "carrier") == "0" || text_in(member / "operstate") == "down") {
        port.dead_members.push_back(interface_name(member));
      }
    }
  }
}

AdapterFacts Sysfs::facts(const std::string& device) const {
  const fs::path folder = root_ / device;
  const PciSlot slot = read_slot(folder / "device");
  AdapterFacts facts{
      .traits = {{trait::kBoard, text_in(folder / "board_id")},
                 {trait::kModel, text_in(folder / "hca_type")},
                 {trait::kFirmware, text_in(folder / "fw_ver")},
                 {trait::kDriver, driver_of(folder / "device")},
                 {trait::kPciAddress, slot.address},
                 {trait::kPcie, slot.links.empty() ? "" : slot.links[0].now.text()},
                 {trait::kNumaNode, slot.numa_node >= 0 ? std::to_string(*slot.numa_node) : ""},
                 {trait::kIommu, slot.iommu}},
      .slot = slot,
      .card = slot.address.empty() ? text_in(folder / "sys_image_guid")
                                   : slot.address.substr(0, slot.address.rfind('.'))};
  if (const fs::path whole = sys(); !whole.empty()) {
    facts.traits[trait::kToGpu] = gpu_distance(folder / "device", find_gpus(whole));
  }
  for (const std::string& name : folders_in(folder / "ports")) {
    const PortInfo port{.device = device, .number = leading_number<int>(name).value_or(0)};
    if (const std::vector<fs::path> wires = interfaces_of(port);
        !wires.empty() && text_in(folder_of(port) / "link_layer") == "Ethernet") {
      facts.qos[port.number] = read_qos(folder, port.number, wires.front());
    }
  }
  std::erase_if(facts.traits, [](const auto& entry) { return entry.second.empty(); });
  return facts;
}

fs::path Sysfs::sys() const {
  std::error_code error;
  const fs::path classes = (fs::weakly_canonical(root_ / "..", error) / "").parent_path();
  return classes.filename() == "class" ? classes.parent_path() : fs::path();
}

Surroundings Sysfs::surroundings(const fs::path& dev,
                                 const std::vector<std::string>& exclude) const {
  const fs::path sys = this->sys();
  if (sys.empty()) {
    return {};
  }
  const fs::path classes = sys / "class";
  Surroundings around{
      .bare_adapters = find_bare_adapters(sys / "bus/pci/devices"),
      .several_numa_nodes =
          text_in(sys / "devices/system/node/online").find_first_of(",-") != std::string::npos,
      .gpus = find_gpus(sys)};
  // Beside a physical function, virtual ones were never watched.
  const bool has_physical = std::ranges::any_of(devices(), [&](const std::string& device) {
    return !is_virtual(device) && !matches(exclude, device);
  });
  around.lent_functions = find_lent_functions(sys / "bus/pci/devices", !has_physical);
  if (!dev.empty()) {
    for (const std::string& name : folders_in(classes / "infiniband_verbs")) {
      if (std::string device = text_in(classes / "infiniband_verbs" / name / "ibdev");
          !device.empty()) {
        around.device_nodes.push_back(read_node(dev / name, std::move(device)));
      }
    }
    around.device_nodes.push_back(read_node(dev / "rdma_cm", ""));
  }
  return around;
}

CounterReading Sysfs::link_counters(const PortInfo& port) const {
  CounterReading reading;
  if (port.infiniband) {
    for (const auto& [name, maximum] : kLinkCounters) {
      read_counter(folder_of(port) / "counters", name, reading);
    }
  }
  for (const fs::path& interface : interfaces_of(port)) {
    if (const auto errors = number_in<std::uint64_t>(interface / "statistics/rx_crc_errors")) {
      reading["rx_crc_errors"] += *errors;
    }
  }
  return reading;
}

CounterReading Sysfs::ethernet_counters(const PortInfo& port) const {
  CounterReading reading;
  for (const std::filesystem::path& interface : interfaces_of(port)) {
    for (const auto& [name, total] : host::ethernet_counters(interface_name(interface))) {
      reading[name] += total;
    }
  }
  return reading;
}

CounterReading Sysfs::transport_counters(const PortInfo& port) const {
  CounterReading reading;
  for (const char* name : kTransportCounters) {
    read_counter(folder_of(port) / "hw_counters", name, reading);
  }
  return reading;
}

Sysfs::Traffic Sysfs::traffic(const PortInfo& port) const {
  constexpr int kMostFunctions = 16;  // each costs the firmware two commands
  Traffic all = traffic_in(folder_of(port));
  for (int number = 0, read = 0;; ++number) {
    const fs::path function = root_ / port.device / "device" / ("virtfn" + std::to_string(number));
    if (!is_there(function)) {
      return all;
    }
    if (!is_there(function / "driver")) {
      continue;
    }
    // One that a guest or a container has shows no device here.
    const std::vector<std::string> devices = folders_in(function / "infiniband");
    const Traffic part = devices.empty() || ++read > kMostFunctions
                             ? Traffic()
                             : traffic_in(function / "infiniband" / devices[0] / "ports" /
                                          std::to_string(port.number));
    if (all.bytes && part.bytes) {
      *all.bytes += *part.bytes;
    } else {
      all.whole = false;
    }
  }
}

std::vector<fs::path> Sysfs::interfaces_of(const PortInfo& port) const {
  // The GID table would name a VLAN or a bond, which count nothing of the wire.
  const fs::path folder = root_ / port.device / "device/net";
  for (const std::string& name : folders_in(folder)) {
    if (!port.infiniband && number_in<int>(folder / name / "dev_port") == port.number - 1) {
      const auto members = bond_members(folder / name, root_ / "../net", port.device);
      return members.empty() ? std::vector{folder / name} : members;
    }
  }
  return {};
}

bool Sysfs::manages_switches(const std::string& device) const {
  const std::string board = text_in(root_ / device / "board_id");
  const bool on_baseboard = board == "MT_0000001121" || board == "NVD0000000079";  // B200, B300
  return on_baseboard || text_in(root_ / device / "device/vpd").find("SW_MNG") != std::string::npos;
}

bool Sysfs::is_virtual(const std::string& device) const {
  return is_there(root_ / device / "device/physfn");
}

void Sysfs::drop_virtual_functions(std::vector<std::string>& devices) const {
  const auto is_spare = [this](const std::string& device) { return is_virtual(device); };
  if (!std::ranges::all_of(devices, is_spare)) {
    std::erase_if(devices, is_spare);
  }
  std::erase_if(devices,
                [this](const std::string& device) { return is_lent(root_ / device / "device"); });
}

std::string interface_name(const fs::path& folder) {
  constexpr std::string_view kBelowBond = "lower_";
  const std::string name = folder.filename();
  return name.starts_with(kBelowBond) ? name.substr(kBelowBond.size()) : name;
}

void add_traits(PortInfo& port, const AdapterFacts& facts) {
  Traits traits = port.traits;
  traits.insert(facts.traits.begin(), facts.traits.end());
  if (const auto qos = facts.qos.find(port.number); qos != facts.qos.end()) {
    if (const std::optional<Dcb>& dcb = qos->second.dcb) {
      traits[trait::kQos] = describe(*dcb);
    }
  }
  port.traits = std::move(traits);
}

std::vector<std::string> saturated_counters(const CounterReading& reading) {
  std::vector<std::string> saturated;
  for (const auto& [name, maximum] : kLinkCounters) {
    if (const auto found = reading.find(name); found != reading.end() && found->second == maximum) {
      saturated.push_back(found->first + " is stuck at " + std::to_string(maximum));
    }
  }
  return saturated;
}

bool matches(const std::vector<std::string>& patterns, const std::string& device, int port) {
  const std::string with_port = device + ":" + std::to_string(port);
  return std::ranges::any_of(patterns, [&](const std::string& pattern) {
    return fnmatch(pattern.c_str(), device.c_str(), 0) == 0 ||
           (port != 0 && fnmatch(pattern.c_str(), with_port.c_str(), 0) == 0);
  });
}

}  // namespace ibmedic::host
