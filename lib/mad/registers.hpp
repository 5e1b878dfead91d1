#pragma once

#include <array>
#include <string>

#include "lib/fabric/physical/reading.hpp"
#include "lib/mad/wire.hpp"

// The registers PPCNT, PPHCR and PDDR, as mstflint's register_access_table.adb lays them out.
namespace ibmedic::mad {

struct RegisterQuery {
  std::uint16_t id = 0;
  std::array<std::uint32_t, 2> words{};  // its first
};
RegisterQuery query_of(Page page, std::uint8_t port);

struct GeneralInfo {
  std::string firmware;
  bool has_registers = false;
};
GeneralInfo decode_general_info(const Reply& reply);

fabric::BitErrorTotals decode_bit_errors(const Reply& reply);

// For each bin of the histogram, the fewest corrected symbols that it counts.
std::vector<std::uint8_t> decode_bins(const Reply& reply);
std::vector<double> decode_histogram(const Reply& reply, const std::vector<std::uint8_t>& bins);

std::uint8_t decode_fec(const Reply& reply);
fabric::DownReason decode_last_down(const Reply& reply);

// Whether the module has a power to tell the unit of.
bool has_power(const Reply& module);
// Firmware may ignore the wish for µW, which shows only in that both answers are the same. No
// value where the port is empty. `in_dbm` may be silent, and the power is then left out.
std::optional<fabric::Module> decode_module(const Reply& reply, const Reply& in_dbm,
                                            std::size_t lanes);

}  // namespace ibmedic::mad
