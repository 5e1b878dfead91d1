#include "lib/host/pci.hpp"

#include <fmt/format.h>
#include <fnmatch.h>
#include <linux/pci_regs.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <fstream>
#include <set>

#include "lib/host/files.hpp"

namespace ibmedic::host {
namespace {

namespace fs = std::filesystem;

bool is_address(const std::string& name) {
  return fnmatch("[0-9a-f]???*:??:??.[0-7]", name.c_str(), 0) == 0;
}

PcieRate rate_of(const fs::path& function, const std::string& which) {
  constexpr int kMostLanes = 32;  // a device that does not answer reads as 63 or 255
  const int lanes = number_in<int>(function / (which + "_link_width")).value_or(0);
  return {number_in<double>(function / (which + "_link_speed")).value_or(0),
          lanes <= kMostLanes ? lanes : 0};
}

// A hypervisor's bridges state rates that have nothing to do with the wire.
bool is_emulated(const fs::path& bridge) {
  static const std::set<std::string> kVendors = {"0x1b36", "0x104c", "0x15ad", "0x1d0f"};
  return kVendors.contains(text_in(bridge / "vendor"));
}

bool holds_gpu(const fs::path& function) {
  const std::string kind = text_in(function / "class");
  const std::string vendor = text_in(function / "vendor");
  // The vendor tells a GPU from the management controller's display.
  if (kind.starts_with("0x12") ||
      (kind.starts_with("0x03") && (vendor == "0x10de" || vendor == "0x1002"))) {
    return true;
  }
  return std::ranges::any_of(folders_in(function), [&](const std::string& name) {
    return is_address(name) && link_name(function / name).empty() && holds_gpu(function / name);
  });
}

// Others than root may read only the first 64 bytes, so they find no extended capability.
bool redirects_peers(const fs::path& bridge) {
  std::ifstream config;
  config.rdbuf()->pubsetbuf(nullptr, 0);  // each byte is a transaction on the bus
  config.open(bridge / "config", std::ios::binary);
  const auto word_at = [&](std::uint32_t offset) {
    std::array<unsigned char, 4> bytes{};
    config.seekg(offset).read(reinterpret_cast<char*>(bytes.data()), bytes.size());
    return config ? bytes[0] | bytes[1] << 8U | bytes[2] << 16U | std::uint32_t{bytes[3]} << 24U
                  : 0;
  };
  constexpr int kMostCapabilities = 480;
  std::uint32_t offset = PCI_CFG_SPACE_SIZE;
  for (int left = kMostCapabilities; left > 0 && offset >= PCI_CFG_SPACE_SIZE; --left) {
    const std::uint32_t header = word_at(offset);
    if (PCI_EXT_CAP_ID(header) == PCI_EXT_CAP_ID_ACS) {
      const std::uint32_t control = word_at(offset + PCI_ACS_CAP) >> 16U;
      return (control & (PCI_ACS_RR | PCI_ACS_CR)) != 0;
    }
    offset = PCI_EXT_CAP_NEXT(header);
  }
  return false;
}

// `chain` runs from the adapter up to its root port.
std::vector<std::string> find_redirects(const std::vector<fs::path>& chain) {
  std::vector<std::string> bridges;
  // Downstream ports are at the odd places, each below its switch's upstream port.
  for (std::size_t port = 1; port + 2 < chain.size(); port += 2) {
    if (redirects_peers(chain[port])) {
      bridges.push_back(chain[port].filename());
    }
    if (holds_gpu(chain[port + 1])) {
      return bridges;
    }
  }
  return {};
}

}  // namespace

double PcieRate::gbps() const {
  return gigatransfers * lanes * (gigatransfers <= 5 ? 8.0 / 10 : 128.0 / 130);
}

std::string PcieRate::text() const { return fmt::format("{:g} GT/s x{}", gigatransfers, lanes); }

PciSlot read_slot(const fs::path& function) {
  std::error_code error;
  std::vector<fs::path> chain = {fs::canonical(function, error)};
  if (error) {
    return {};
  }
  while (is_address(chain.back().parent_path().filename())) {
    chain.push_back(chain.back().parent_path());
  }
  const auto address_of = [](const fs::path& folder) {
    return is_address(folder.filename()) ? folder.filename().string() : "";
  };
  PciSlot slot{.address = address_of(chain[0]),
               .numa_node = number_in<int>(function / "numa_node")};
  if (const std::string domain = text_in(function / "iommu_group/type"); domain == "identity") {
    slot.iommu = "passthrough";
  } else if (domain.starts_with("DMA")) {
    slot.iommu = "translated";
  }
  if (std::any_of(chain.begin() + 1, chain.end(), is_emulated)) {
    return slot;
  }
  // A switch's two ports are joined within it, so only every other step is a link.
  for (std::size_t lower = 0; lower == 0 || lower + 1 < chain.size(); lower += 2) {
    const PcieLink link{
        .address = address_of(chain[lower]),
        .now = rate_of(chain[lower], "current"),
        .lower_most = rate_of(chain[lower], "max"),
        .upper_most = lower + 1 < chain.size() ? rate_of(chain[lower + 1], "max") : PcieRate(),
        .above_gpu = lower > 0 && holds_gpu(chain[lower])};
    if (!link.now.known() || !link.lower_most.known()) {
      break;
    }
    slot.links.push_back(link);
  }
  slot.redirecting_bridges = find_redirects(chain);
  return slot;
}

// The kernel removes such a folder with its last device, but hides a device of another namespace.
bool is_lent(const fs::path& function) {
  const auto is_hidden = [&](const char* kind) {
    return is_there(function / kind) && folders_in(function / kind).empty();
  };
  return is_there(function / "infiniband") && (is_hidden("infiniband") || is_hidden("net"));
}

std::vector<std::string> find_lent_functions(const fs::path& bus, bool with_virtual) {
  std::vector<std::string> addresses = folders_in(bus);
  std::erase_if(addresses, [&](const std::string& address) {
    return !is_lent(bus / address) || (!with_virtual && is_there(bus / address / "physfn"));
  });
  return addresses;
}

std::vector<BareAdapter> find_bare_adapters(const fs::path& bus) {
  // An Ethernet controller may well have no RDMA device, as a bond's second member has none.
  static const std::set<std::string> kClasses = {"0x0207", "0x0208", "0x0c06"};
  static const std::set<std::string> kLendingDrivers = {"vfio-pci", "mlx5_vfio_pci", "pci-stub",
                                                        "pciback", "uio_pci_generic"};
  std::vector<BareAdapter> bare;
  for (const std::string& address : folders_in(bus)) {
    const fs::path function = bus / address;
    if (!kClasses.contains(text_in(function / "class").substr(0, 6)) ||
        is_there(function / "infiniband") || is_there(function / "physfn")) {
      continue;
    }
    if (const std::string driver = link_name(function / "driver");
        !kLendingDrivers.contains(driver)) {
      bare.push_back({address, driver});
    }
  }
  return bare;
}

}  // namespace ibmedic::host
