// What the library plays, as tests/lab/rig/adapter.py sets it through the environment.
#pragma once

#include <netinet/in.h>

#include <cstdint>
#include <vector>

namespace ibmedic::lab {

// A guest's port, under its RoCE and its InfiniBand names.
struct SubnetPort {
  in_addr_t address = 0;
  uint16_t lid = 0;
  uint64_t guid = 0;
};

struct Settings {
  std::vector<SubnetPort> subnet;  // Empty unless the port is to be InfiniBand.
  uint16_t sm_lid = 0;
  in_addr_t nowhere = 0;  // Swallows packets for LIDs that no port has.
  bool limited_pkey = false;
  bool no_inline = false;
  bool timestamps = false;
  bool garbles_source_qp = false;
  bool needs_relaxed_ordering = false;
  bool second_without_roce = false;

  bool native() const { return !subnet.empty(); }
  in_addr_t address_of(uint16_t lid) const;
  SubnetPort port_at(in_addr_t address) const;
};

const Settings& settings();

// Faults that a test turns on and off while the program runs. Each is a byte of a mapped file.
enum class Switch { kFlipBits, kStallLarge, kHangSecondAdapter, kRenumbered };
bool is_on(Switch which);

// The LID that a port has now. kRenumbered holds the number of the guest that has a new one.
uint16_t current_lid(const SubnetPort& port);

}  // namespace ibmedic::lab
