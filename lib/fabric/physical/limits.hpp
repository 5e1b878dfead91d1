#pragma once

#include <string>

#include "lib/fabric/physical/reading.hpp"

namespace ibmedic::fabric {

// What a port's limits depend on. Any of it may be unknown.
struct Signalling {
  Rate rate;
  std::optional<std::uint8_t> fec;
  Medium medium = Medium::kUnknown;
  std::uint16_t device_id = 0;
  bool ethernet = false;  // `rate` is then that of InfiniBand with the same lanes
};

// The highest bit error rates that are no fault. For what is unknown, the most lenient holds.
ByBitError limits_of(const Signalling& signalling);

// On the wire. An unknown link is taken for NDR, which makes a slower one's error rate too low.
double bits_per_second(Rate rate);

// The most symbols of a codeword that the mode corrects; 0 where that is unknown.
int correctable_symbols(std::optional<std::uint8_t> fec);
std::string fec_name(std::uint8_t fec);

// "NDR over optics with RS(544,514) and PLR"
std::string describe(const Signalling& signalling);

}  // namespace ibmedic::fabric
