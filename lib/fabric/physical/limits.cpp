#include "lib/fabric/physical/limits.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace ibmedic::fabric {
namespace {

enum class Chip : std::uint8_t { kAny, k7nm, k16nm };
enum class Code : std::uint8_t { kAny, kNone, kRs528, kLowLatency, kRs544, kWithPlr };
enum class Media : std::uint8_t { kAny, kCopper, kOptical };

struct Row {
  Speed speed;
  Chip chip;
  Code code;
  Media media;
  std::array<double, kAllBitErrors.size()> limits;
};

// NVIDIA's error limits, from Field_BER_Thresholds.csv (V06) in Mellanox/ufm_sdk_3.0.
constexpr auto kRows = std::to_array<Row>({
    {Speed::kNdr, Chip::kAny, Code::kWithPlr, Media::kCopper, {1e-6, 1e-11, 1e-14}},
    {Speed::kNdr, Chip::kAny, Code::kWithPlr, Media::kOptical, {1e-5, 1e-11, 1e-14}},
    {Speed::kNdr, Chip::kAny, Code::kRs544, Media::kCopper, {1e-7, 1e-13, 1e-13}},
    {Speed::kNdr, Chip::kAny, Code::kRs544, Media::kOptical, {1e-5, 1e-13, 1e-13}},
    {Speed::kHdr, Chip::k7nm, Code::kWithPlr, Media::kAny, {1e-7, 1e-13, 1e-14}},
    {Speed::kHdr, Chip::k7nm, Code::kRs544, Media::kAny, {1e-7, 1e-13, 1e-13}},
    {Speed::kHdr, Chip::k16nm, Code::kAny, Media::kAny, {1e-5, 1e-13, 1e-13}},
    {Speed::kEdr, Chip::k7nm, Code::kRs528, Media::kAny, {1e-12, 1e-13, 1e-13}},
    {Speed::kEdr, Chip::k16nm, Code::kRs528, Media::kAny, {1e-9, 1e-13, 1e-13}},
    {Speed::kEdr, Chip::kAny, Code::kLowLatency, Media::kAny, {1e-12, 1e-13, 1e-13}},
    {Speed::kEdr, Chip::kAny, Code::kNone, Media::kAny, {1e-13, 1e-13, 1e-13}},
});

Chip chip_of(std::uint16_t device_id) {
  switch (device_id) {
    case 0xD2F0:  // Quantum
    case 0x101B:  // ConnectX-6
      return Chip::k16nm;
    case 0xD2F2:  // Quantum-2
    case 0x1021:  // ConnectX-7
      return Chip::k7nm;
    default:
      return Chip::kAny;
  }
}

struct Mode {
  std::string_view name;
  Code code = Code::kAny;
  int corrects = 0;
};

Mode mode_of(std::optional<std::uint8_t> fec) {
  constexpr auto kModes = std::to_array<Mode>({{"no FEC", Code::kNone},
                                               {"Firecode"},
                                               {"RS(528,514)", Code::kRs528, 7},
                                               {"RS(271,257)", Code::kLowLatency, 7},
                                               {},
                                               {},
                                               {"RS(544,514)", Code::kRs544, 15},
                                               {"RS(544,514)", Code::kRs544, 15},
                                               {},
                                               {"RS(272,258)", Code::kAny, 7},
                                               {"RS(272,258)", Code::kAny, 7},
                                               {"RS(544,514) and PLR", Code::kWithPlr, 15},
                                               {"RS(544,514) and PLR", Code::kWithPlr, 15},
                                               {"RS(271,257) and PLR", Code::kWithPlr, 7},
                                               {"RS(272,258) and PLR", Code::kWithPlr, 7},
                                               {"RS(272,258) and PLR", Code::kWithPlr, 7}});
  return fec && *fec < kModes.size() ? kModes.at(*fec) : Mode();
}

template <typename Value>
bool fits(Value one, Value other) {
  return one == other || one == Value() || other == Value();
}

ByBitError most_lenient(const Signalling& signalling, Code code) {
  const Media media = signalling.medium == Medium::kUnknown  ? Media::kAny
                      : signalling.medium == Medium::kCopper ? Media::kCopper
                                                             : Media::kOptical;
  ByBitError limits;
  for (const Row& row : kRows) {
    if (fits(row.speed, signalling.rate.speed) && fits(row.code, code) && fits(row.media, media) &&
        fits(row.chip, chip_of(signalling.device_id))) {
      for (std::size_t kind = 0; kind < row.limits.size(); ++kind) {
        limits.values.at(kind) = std::max(limits.values.at(kind).value_or(0), row.limits.at(kind));
      }
    }
  }
  return limits;
}

}  // namespace

ByBitError limits_of(const Signalling& signalling) {
  // NVIDIA gives none for these. They get what their FEC is designed to correct, and after it the
  // 1e-12 that the standards ask of any link, or NDR's limits where there is PLR.
  const Speed speed = signalling.rate.speed;
  if (signalling.ethernet) {
    return {{speed == Speed::kUnknown || speed >= Speed::kHdr ? 2.4e-4 : 5e-5, 1e-12, 1e-12}};
  }
  if (speed == Speed::kXdr) {
    return {{2.4e-4, 1e-11, 1e-13}};
  }
  if (speed != Speed::kUnknown && speed < Speed::kEdr) {
    return {{1e-12, 1e-12, 1e-12}};
  }
  const ByBitError limits = most_lenient(signalling, mode_of(signalling.fec).code);
  return limits[BitError::kRaw] ? limits : most_lenient(signalling, Code::kAny);
}

double bits_per_second(Rate rate) {
  // In the order of Speed.
  constexpr std::array kOfLane{106.25,  2.5,      5.0,    10.0,   10.3125,
                               14.0625, 25.78125, 53.125, 106.25, 212.5};
  return 1e9 * kOfLane.at(static_cast<std::size_t>(rate.speed)) *
         (rate.lanes == 0 ? 4 : rate.lanes);
}

int correctable_symbols(std::optional<std::uint8_t> fec) { return mode_of(fec).corrects; }

std::string fec_name(std::uint8_t fec) {
  const std::string_view name = mode_of(fec).name;
  return name.empty() ? fmt::format("FEC mode {}", fec) : std::string(name);
}

std::string describe(const Signalling& signalling) {
  const std::string rate = to_string(Rate{.lanes = 4, .speed = signalling.rate.speed});
  const std::string speed = signalling.ethernet ? "Ethernet"
                            : signalling.rate.speed == Speed::kUnknown
                                ? "an unknown speed"
                                : rate.substr(rate.find('x') + 1);
  return speed +
         (signalling.medium == Medium::kUnknown  ? ""
          : signalling.medium == Medium::kCopper ? " over copper"
                                                 : " over optics") +
         (signalling.fec ? " with " + fec_name(*signalling.fec) : "");
}

}  // namespace ibmedic::fabric
