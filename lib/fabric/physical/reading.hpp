#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "lib/fabric/counters.hpp"
#include "lib/report/finding.hpp"

// What a port knows of its signal, whether a sweep or a file tells it.
namespace ibmedic::fabric {

// Raw errors are those before FEC, effective ones those after it, and symbol errors those that
// retransmission (PLR) did not mend either.
enum class BitError : std::uint8_t { kRaw, kEffective, kSymbol };
inline constexpr std::array kAllBitErrors{BitError::kRaw, BitError::kEffective, BitError::kSymbol};
std::string_view name_of(BitError kind);

// Counts, rates or limits. One that is unknown has no value, which is not 0.
struct ByBitError {
  std::array<std::optional<double>, kAllBitErrors.size()> values;

  std::optional<double>& operator[](BitError kind) { return values.at(static_cast<int>(kind)); }
  const std::optional<double>& operator[](BitError kind) const {
    return values.at(static_cast<int>(kind));
  }
  bool operator==(const ByBitError&) const = default;
};

// Since the port's counters were last cleared.
struct BitErrorTotals {
  double seconds = 0;  // 0 where unknown, as is `bits`
  double bits = 0;
  double downs = 0;
  ByBitError counts;
  ByBitError rates;  // as the device gives them, with one digit
  std::vector<double> raw_by_lane;
  std::vector<double> histogram;  // codewords, by the fewest symbols that FEC corrected in them

  bool operator==(const BitErrorTotals&) const = default;
};

// A device writes 15E-255 for no errors, and 0E-0 where it does not know.
std::optional<double> bit_error_rate(double coefficient, double magnitude);

enum class Medium : std::uint8_t {
  kUnknown,
  kCopper,
  kOpticalCable,   // its ends cannot be taken off, nor cleaned
  kOpticalModule,  // with a fibre of its own
};

// One of a module's gauges.
struct Monitor {
  std::vector<float> values;  // by lane, or one for the module; none where it has no such gauge
  float low_alarm = 0;
  float high_alarm = 0;

  [[nodiscard]] bool has_alarms() const { return low_alarm < high_alarm; }
  bool operator==(const Monitor&) const = default;
};

struct Module {
  Medium medium = Medium::kUnknown;
  std::string vendor;
  std::string part;
  std::string serial;
  Monitor temperature;  // °C
  Monitor voltage;      // mV
  Monitor receive;      // dBm
  Monitor transmit;     // dBm
  Monitor bias;         // mA

  bool operator==(const Module&) const = default;
};

// No light is -40 dBm, as the vendor's tools have it.
float dbm_of(double microwatts);

// The codes of the register PDDR. A port keeps only those of its last down, with no date.
struct DownReason {
  std::uint8_t local = 0;
  std::uint8_t remote = 0;

  bool operator==(const DownReason&) const = default;
};

// It never changes once made. Its parts are read at different times, and so are shared.
struct PortReading {
  std::shared_ptr<const BitErrorTotals> totals;
  std::shared_ptr<const BitErrorTotals> earlier;  // where files give the port twice
  std::shared_ptr<const Module> module;
  std::optional<std::uint8_t> fec;  // as PDDR numbers the modes
  std::optional<DownReason> down;
  bool ethernet = false;
  bool from_file = false;  // so the next may be hours away
};
using ReadingPtr = std::shared_ptr<const PortReading>;

// A cable that a table lists and no topology has. Its second end may have no port, or no name.
struct ListedCable {
  std::array<LinkEnd, 2> ends;  // a host's first
  std::array<ReadingPtr, 2> readings;
  Rate rate;
};

struct PhysicalLayer {
  std::map<PortKey, ReadingPtr> ports;
  std::map<Guid, std::string> firmware;  // by Topology::guid_of
  std::vector<ListedCable> listed;

  // Null where there is none.
  [[nodiscard]] ReadingPtr find(PortKey key) const;
};

// An end with no GUID is known by its name.
PortKey key_of(const LinkEnd& end);

// A table may not say where a cable leads, and the link then has one end.
Subject subject_of(const std::array<LinkEnd, 2>& ends);

}  // namespace ibmedic::fabric
