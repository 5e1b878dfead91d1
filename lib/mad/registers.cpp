#include "lib/mad/registers.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "lib/base/text.hpp"

namespace ibmedic::mad {
namespace {

using fabric::BitError;
using fabric::Medium;

// In a reply's data: after the block's number, and after the register's own two words.
constexpr std::size_t kRegister = 4;
constexpr std::size_t kPage = kRegister + 8;
constexpr std::size_t kLanes = 8;
constexpr std::size_t kBins = 16;

std::uint64_t number(const Reply& reply, std::size_t offset, std::size_t bytes) {
  std::uint64_t value = 0;
  for (std::size_t index = 0; index < bytes; ++index) {
    value = value << 8U | reply.data.at(offset + index);
  }
  return value;
}

unsigned bits(const Reply& reply, std::size_t offset, unsigned lowest, unsigned count) {
  return number(reply, offset, 4) >> lowest & ((1U << count) - 1);
}

double counter(const Reply& reply, std::size_t offset) {
  return static_cast<double>(number(reply, kPage + offset, 8));
}

std::string text(const Reply& reply, std::size_t offset) {
  constexpr std::size_t kLength = 16;
  const auto* first = reply.data.begin() + kPage + offset;
  return printable(trim(std::string(first, std::find(first, first + kLength, 0))));
}

// Each value has 16 bits, and the high alarm comes before the low one.
fabric::Monitor gauge(const Reply& reply, std::size_t offset, std::size_t count, std::size_t alarms,
                      const auto& convert) {
  const auto at = [&](std::size_t place) {
    return static_cast<float>(convert(static_cast<std::uint16_t>(number(reply, kPage + place, 2))));
  };
  fabric::Monitor monitor{std::vector<float>(count), at(alarms + 2), at(alarms)};
  for (std::size_t lane = 0; lane < count; ++lane) {
    monitor.values[lane] = at(offset + (2 * lane));
  }
  return monitor;
}

enum Gauge : std::uint8_t { kTemperature, kVoltage, kTransmit, kReceive, kBias };

bool has_gauge(const Reply& reply, Gauge which) {
  return bits(reply, kPage + 0x9C, 8U + which, 1) != 0;
}

Medium medium_of(const Reply& reply) {
  constexpr unsigned kFirstCopperTechnology = 0xA;
  switch (bits(reply, kPage + 4, 28, 4)) {
    case 1:
      return bits(reply, kPage, 28, 4) >= kFirstCopperTechnology ? Medium::kCopper
                                                                 : Medium::kOpticalCable;
    case 2:
      return Medium::kOpticalModule;
    case 3:
      return Medium::kCopper;
    default:
      return Medium::kUnknown;
  }
}

}  // namespace

RegisterQuery query_of(Page page, std::uint8_t port) {
  constexpr std::uint16_t kPpcnt = 0x5008;
  constexpr std::uint16_t kPddr = 0x5031;
  constexpr std::uint16_t kPphcr = 0x503E;
  constexpr std::uint32_t kByInfinibandNumber = 1U << 14U;
  constexpr std::uint32_t kInMicrowatts = 1U << 29U;
  const std::uint32_t address = (std::uint32_t{port} << 16U) | kByInfinibandNumber;
  switch (page) {
    case Page::kBitErrors:
      return {kPpcnt, {address | 0x16U, 0}};
    case Page::kHistogram:
      return {kPpcnt, {address | 0x23U, 0}};
    case Page::kHistogramBins:
      return {kPphcr, {address, 0}};
    case Page::kOperation:
      return {kPddr, {address, 0}};
    case Page::kModule:
      return {kPddr, {address, 3U | kInMicrowatts}};
    case Page::kModuleInDbm:
      return {kPddr, {address, 3}};
    default:
      return {kPddr, {address, 6}};
  }
}

GeneralInfo decode_general_info(const Reply& reply) {
  constexpr std::size_t kVersion = 33;
  constexpr std::size_t kLongVersion = 68;
  constexpr std::size_t kCapabilities = 128;
  const std::size_t size = number(reply, kLongVersion, 4) == 0 ? 1 : 4;
  const std::size_t first = size == 1 ? kVersion : kLongVersion;
  return {fmt::format("{}.{}.{}", number(reply, first, size), number(reply, first + size, size),
                      number(reply, first + (2 * size), size)),
          bits(reply, kCapabilities, 20, 1) != 0};
}

fabric::BitErrorTotals decode_bit_errors(const Reply& reply) {
  fabric::BitErrorTotals totals{.seconds = counter(reply, 0) / 1000,
                                .bits = counter(reply, 0x08),
                                .raw_by_lane = std::vector<double>(kLanes)};
  for (std::size_t lane = 0; lane < kLanes; ++lane) {
    totals.raw_by_lane[lane] = counter(reply, 0x20 + (8 * lane));
  }
  totals.counts = {{std::reduce(totals.raw_by_lane.begin(), totals.raw_by_lane.end()),
                    counter(reply, 0x7C), counter(reply, 0x10)}};
  for (std::size_t kind = 0; kind < totals.rates.values.size(); ++kind) {
    const std::size_t word = kPage + 0x60 + (4 * kind);
    totals.rates.values.at(kind) =
        fabric::bit_error_rate(bits(reply, word, 0, 4), bits(reply, word, 8, 8));
  }
  return totals;
}

std::vector<std::uint8_t> decode_bins(const Reply& reply) {
  std::vector<std::uint8_t> bins(std::min<std::size_t>(bits(reply, kRegister + 4, 16, 8), kBins));
  for (std::size_t bin = 0; bin < bins.size(); ++bin) {
    bins[bin] = bits(reply, kRegister + 0x10 + (4 * bin), 0, 4);
  }
  return bins;
}

std::vector<double> decode_histogram(const Reply& reply, const std::vector<std::uint8_t>& bins) {
  std::vector<double> histogram(bins.empty() ? 0 : std::ranges::max(bins) + 1);
  for (std::size_t bin = 0; bin < bins.size(); ++bin) {
    histogram[bins[bin]] += counter(reply, 8 * bin);
  }
  return histogram;
}

std::uint8_t decode_fec(const Reply& reply) {
  return std::min<unsigned>(bits(reply, kPage + 0x1C, 16, 16), UINT8_MAX);
}

fabric::DownReason decode_last_down(const Reply& reply) {
  return {static_cast<std::uint8_t>(bits(reply, kPage + 4, 0, 8)),
          static_cast<std::uint8_t>(bits(reply, kPage + 8, 0, 8))};
}

bool has_power(const Reply& module) {
  return medium_of(module) != Medium::kCopper &&
         (has_gauge(module, kReceive) || has_gauge(module, kTransmit));
}

std::optional<fabric::Module> decode_module(const Reply& reply, const Reply& in_dbm,
                                            std::size_t lanes) {
  fabric::Module module{medium_of(reply), text(reply, 0x14), text(reply, 0x24), text(reply, 0x3C)};
  if (module.medium == Medium::kUnknown && module.serial.empty()) {
    return std::nullopt;
  }
  lanes = std::min(lanes, kLanes);
  if (has_gauge(reply, kTemperature)) {
    module.temperature = gauge(reply, 0x4C, 1, 0x80, [](std::uint16_t raw) {
      return static_cast<std::int16_t>(raw) / 256.0;
    });
  }
  if (has_gauge(reply, kVoltage)) {
    module.voltage = gauge(reply, 0x4E, 1, 0x84, [](std::uint16_t raw) { return raw / 10.0; });
  }
  if (has_gauge(reply, kBias)) {
    const double step = 0.002 * (1U << bits(reply, kPage + 0x98, 10, 2));
    module.bias = gauge(reply, 0x70, lanes, 0x90, [&](std::uint16_t raw) { return raw * step; });
  }
  const bool microwatts = number(reply, kPage + 0x88, 8) != number(in_dbm, kPage + 0x88, 8);
  const auto power = [&](std::uint16_t raw) {
    return microwatts ? fabric::dbm_of(raw) : static_cast<float>(static_cast<std::int16_t>(raw));
  };
  if (in_dbm.answered() && has_gauge(reply, kReceive)) {
    module.receive = gauge(reply, 0x50, lanes, 0x88, power);
  }
  if (in_dbm.answered() && has_gauge(reply, kTransmit)) {
    module.transmit = gauge(reply, 0x60, lanes, 0x8C, power);
  }
  return module;
}

}  // namespace ibmedic::mad
