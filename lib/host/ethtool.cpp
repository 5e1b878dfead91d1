#include "lib/host/ethtool.hpp"

#include <linux/ethtool.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <memory>
#include <vector>

#include "lib/host/fec.hpp"

namespace ibmedic::host {
namespace {

// The kernel writes as many entries as the driver has at that moment, whatever was asked for. So
// the room is far more than any driver needs; pages that stay untouched cost nothing.
constexpr std::size_t kRoom = 16 << 20;

bool ask(const std::string& interface, void* command) {
  ifreq request{};
  interface.copy(request.ifr_name, sizeof request.ifr_name - 1);
  request.ifr_data = static_cast<char*>(command);
  const int descriptor = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
  if (descriptor < 0) {
    return false;
  }
  const bool answered = ioctl(descriptor, SIOCETHTOOL, &request) == 0;
  close(descriptor);
  return answered;
}

}  // namespace

std::map<std::string, std::uint64_t> interface_statistics(
    const std::string& interface, std::initializer_list<std::string_view> words) {
  void* const pages = mmap(nullptr, kRoom, PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (pages == MAP_FAILED) {
    return {};
  }
  const auto unmap = [](void* mapped) { munmap(mapped, kRoom); };
  const std::unique_ptr<void, decltype(unmap)> owner(pages, unmap);
  madvise(pages, kRoom, MADV_NOHUGEPAGE);

  auto* const names = new (pages) ethtool_gstrings{ETHTOOL_GSTRINGS, ETH_SS_STATS, 0};
  if (!ask(interface, names)) {
    return {};
  }
  const std::size_t count = names->len;
  std::vector<std::pair<std::string, std::size_t>> wanted;
  for (std::size_t index = 0; index < count; ++index) {
    const char* const text = reinterpret_cast<const char*>(&names->data[index * ETH_GSTRING_LEN]);
    if (const std::string_view name(text, strnlen(text, ETH_GSTRING_LEN)); std::ranges::any_of(
            words, [&](auto word) { return name.find(word) != std::string_view::npos; })) {
      wanted.emplace_back(name, index);
    }
  }
  auto* const values = new (pages) ethtool_stats{ETHTOOL_GSTATS, 0};
  if (wanted.empty() || !ask(interface, values) || values->n_stats != count) {
    return {};
  }
  std::map<std::string, std::uint64_t> statistics;
  for (const auto& [name, index] : wanted) {
    statistics[name] = values->data[index];
  }
  return statistics;
}

std::map<std::string, std::uint64_t> ethernet_counters(const std::string& interface) {
  auto counters = interface_statistics(
      interface,
      {"_pause_", "_duration_us", "rx_pcs_symbol_err_phy", "rx_corrected_bits_phy", "rx_bits_phy"});
  if (!counters.contains("rx_pcs_symbol_err_phy")) {
    counters.merge(fec_statistics(interface));
  }
  return counters;
}

}  // namespace ibmedic::host
