#pragma once

#include <string_view>

#include "lib/fabric/physical/reading.hpp"

// How the vendor's tools write a link's properties. What is not recognised stays unknown.
namespace ibmedic::fabric {

struct LinkSpeed {
  Rate rate;  // for Ethernet, that of InfiniBand with the same lanes
  bool ethernet = false;
};

// "IB-NDR" or "400G", and "4x".
LinkSpeed parse_speed(std::string_view speed, std::string_view width);

// "Standard_RS-FEC - (544,514)", "RS-FEC(544,514)+PLR", or PDDR's number.
std::optional<std::uint8_t> parse_fec(std::string_view text);

// "Optical Module (separated)", "Passive copper cable".
Medium parse_medium(std::string_view text);

// 0 for the 15E-255 that stands for no errors.
double measured_rate(double rate);

// With the sum of its lanes. Null where the file gave no count and no rate.
std::shared_ptr<const BitErrorTotals> complete_totals(BitErrorTotals totals);

}  // namespace ibmedic::fabric
