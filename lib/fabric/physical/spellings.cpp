#include "lib/fabric/physical/spellings.hpp"

#include <numeric>

#include "lib/fabric/csv.hpp"
#include "lib/fabric/scanner.hpp"

namespace ibmedic::fabric {
namespace {

bool has(const std::string& text, std::string_view part) {
  return text.find(part) != std::string::npos;
}

}  // namespace

LinkSpeed parse_speed(std::string_view speed, std::string_view width) {
  constexpr std::array<std::pair<std::string_view, Speed>, 9> kNames{{{"xdr", Speed::kXdr},
                                                                      {"ndr", Speed::kNdr},
                                                                      {"hdr", Speed::kHdr},
                                                                      {"edr", Speed::kEdr},
                                                                      {"fdr10", Speed::kFdr10},
                                                                      {"fdr", Speed::kFdr},
                                                                      {"qdr", Speed::kQdr},
                                                                      {"ddr", Speed::kDdr},
                                                                      {"sdr", Speed::kSdr}}};
  const std::string plain = plain_name(speed);
  // A bare number may be PortInfo's mask.
  Scanner lanes(width);
  const std::uint64_t count = lanes.decimal(12).value_or(0);
  LinkSpeed found{
      {.lanes = static_cast<std::uint8_t>(plain_name(lanes.rest()) == "x" ? count : 0)}};
  for (const auto& [name, value] : kNames) {
    if (has(plain, name)) {
      found.rate.speed = value;
      return found;
    }
  }
  Scanner scanner(plain);
  if (const auto gigabits = scanner.decimal(10'000); gigabits && scanner.take("g")) {
    const std::uint64_t of_lane = found.rate.lanes == 0 ? 0 : *gigabits / found.rate.lanes;
    found.ethernet = true;
    found.rate.speed = of_lane >= 200   ? Speed::kXdr
                       : of_lane >= 100 ? Speed::kNdr
                       : of_lane >= 50  ? Speed::kHdr
                       : of_lane >= 25  ? Speed::kEdr
                       : of_lane >= 10  ? Speed::kFdr10
                                        : Speed::kUnknown;
  }
  return found;
}

std::optional<std::uint8_t> parse_fec(std::string_view text) {
  const std::string plain =
      plain_name(text.substr(0, text.size() - (text.ends_with(".0") ? 2 : 0)));
  Scanner scanner(plain);
  if (const auto code = scanner.decimal(15); code && scanner.rest().empty()) {
    return static_cast<std::uint8_t>(*code);
  }
  const bool plr = has(plain, "plr");
  if (has(plain, "544") || has(plain, "kp4")) {
    return plr ? 12 : 7;
  }
  if (has(plain, "272") || has(plain, "consortium")) {
    return plr ? 14 : 9;
  }
  if (has(plain, "271") || has(plain, "ll")) {
    return plr ? 13 : 3;
  }
  if (has(plain, "528")) {
    return 2;
  }
  return plain == "nofec" ? std::optional<std::uint8_t>(0) : std::nullopt;
}

Medium parse_medium(std::string_view text) {
  const std::string plain = plain_name(text);
  // "Active cable (active copper / optics)" may be either.
  if (has(plain, "optic") && has(plain, "copper")) {
    return Medium::kUnknown;
  }
  if (has(plain, "copper") || plain.starts_with("dac") || plain == "acc") {
    return Medium::kCopper;
  }
  if (has(plain, "opticalmodule") || has(plain, "transceiver")) {
    return Medium::kOpticalModule;
  }
  return has(plain, "optic") || plain == "aoc" ? Medium::kOpticalCable : Medium::kUnknown;
}

double measured_rate(double rate) { return rate < 1e-30 ? 0 : rate; }

std::shared_ptr<const BitErrorTotals> complete_totals(BitErrorTotals totals) {
  if (!totals.raw_by_lane.empty()) {
    totals.counts[BitError::kRaw] =
        std::reduce(totals.raw_by_lane.begin(), totals.raw_by_lane.end());
  }
  return totals.rates == ByBitError() && totals.counts == ByBitError()
             ? nullptr
             : std::make_shared<const BitErrorTotals>(std::move(totals));
}

}  // namespace ibmedic::fabric
