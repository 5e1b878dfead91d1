#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "lib/diagnosis/observations.hpp"

// Fixed layouts for what travels by the hundred thousand.
namespace ibmedic::protocol {

std::vector<std::uint8_t> pack_tallies(std::span<const Tally> tallies);
std::vector<Tally> unpack_tallies(std::span<const std::uint8_t> bytes);

std::vector<std::uint8_t> pack_progress(std::span<const PortProgress> ports);
std::vector<PortProgress> unpack_progress(std::span<const std::uint8_t> bytes);

// All of a peer but its names. A later version may append to the bytes.
std::vector<std::uint8_t> pack_peer(const Peer& peer);
Peer unpack_peer(std::span<const std::uint8_t> bytes);

}  // namespace ibmedic::protocol
