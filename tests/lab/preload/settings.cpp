#include "tests/lab/preload/settings.hpp"

#include <arpa/inet.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <string>

namespace ibmedic::lab {
namespace {

constexpr int kSwitches = 4;
constexpr uint16_t kRenumbering = 0x1000;

// A test that runs without its fault must not pass, so bad settings end the program.
[[noreturn]] void cannot_read(const char* variable) {
  std::fprintf(stderr, "lab adapter: cannot read the file named by %s\n", variable);
  std::abort();
}

// The file has "SM_LID NOWHERE_ADDRESS", then "ADDRESS LID GUID" for each port.
void read_subnet(const char* path, Settings& into) {
  std::ifstream file(path);
  std::string address;
  file >> into.sm_lid >> address;
  into.nowhere = inet_addr(address.c_str());
  for (SubnetPort port; file >> address >> port.lid >> port.guid;) {
    port.address = inet_addr(address.c_str());
    into.subnet.push_back(port);
  }
  if (into.subnet.empty()) {
    cannot_read("LAB_SUBNET");
  }
}

Settings read_settings() {
  Settings result;
  result.limited_pkey = std::getenv("LAB_LIMITED_PKEY") != nullptr;
  result.no_inline = std::getenv("LAB_NO_INLINE") != nullptr;
  result.timestamps = std::getenv("LAB_TIMESTAMPS") != nullptr;
  result.garbles_source_qp = std::getenv("LAB_GARBLES_SOURCE_QP") != nullptr;
  result.needs_relaxed_ordering = std::getenv("LAB_NEEDS_RELAXED_ORDERING") != nullptr;
  result.second_without_roce = std::getenv("LAB_SECOND_WITHOUT_ROCE") != nullptr;
  if (const char* path = std::getenv("LAB_SUBNET")) {
    read_subnet(path, result);
  }
  return result;
}

const volatile char* map_switches() {
  const char* path = std::getenv("LAB_SWITCHES");
  const int file = path ? open(path, O_RDONLY | O_CLOEXEC) : -1;
  void* bytes = mmap(nullptr, kSwitches, PROT_READ, MAP_SHARED, file, 0);
  if (bytes == MAP_FAILED) {
    cannot_read("LAB_SWITCHES");
  }
  close(file);
  return static_cast<const volatile char*>(bytes);
}

int position_of(Switch which) {
  static const volatile char* switches = map_switches();
  return switches[static_cast<int>(which)] - '0';
}

}  // namespace

in_addr_t Settings::address_of(uint16_t lid) const {
  const auto port = std::ranges::find_if(subnet, [lid](const SubnetPort& one) {
    // The guests' switches cannot all turn at once, so a new LID is valid a little early.
    return lid == current_lid(one) || lid == one.lid + kRenumbering;
  });
  return port == subnet.end() ? nowhere : port->address;
}

SubnetPort Settings::port_at(in_addr_t address) const {
  const auto port = std::ranges::find(subnet, address, &SubnetPort::address);
  return port == subnet.end() ? SubnetPort{} : *port;
}

const Settings& settings() {
  // Never destroyed: the program's threads may still call verbs while it exits.
  static const auto* loaded = new Settings(read_settings());
  return *loaded;
}

bool is_on(Switch which) { return position_of(which) != 0; }

uint16_t current_lid(const SubnetPort& port) {
  const int guest = position_of(Switch::kRenumbered);
  const bool renumbered = guest > 0 && settings().subnet.at(guest - 1).lid == port.lid;
  return renumbered ? port.lid + kRenumbering : port.lid;
}

}  // namespace ibmedic::lab
