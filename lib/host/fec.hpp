#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>

namespace ibmedic::host {

// What `ethtool -I --show-fec` shows, as far as the driver gives it: fec_corrected_blocks,
// fec_uncorrectable_blocks and fec_corrected_bits. It needs no privilege, and blocks.
std::map<std::string, std::uint64_t> fec_statistics(const std::string& interface);

// From the attributes of the kernel's reply to ETHTOOL_MSG_FEC_GET.
std::map<std::string, std::uint64_t> parse_fec_reply(std::span<const std::uint8_t> attributes);

}  // namespace ibmedic::host
