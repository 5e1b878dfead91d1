#include "lib/fabric/physical/reading.hpp"

#include <algorithm>
#include <cmath>

#include "lib/base/random.hpp"

namespace ibmedic::fabric {

std::string_view name_of(BitError kind) {
  constexpr std::array<std::string_view, kAllBitErrors.size()> kNames{"raw", "effective", "symbol"};
  return kNames.at(static_cast<std::size_t>(kind));
}

std::optional<double> bit_error_rate(double coefficient, double magnitude) {
  // No link has carried enough bits to measure less, and none with more stays up.
  constexpr double kNoErrors = 30;
  constexpr double kLeastMagnitude = 2;
  if (magnitude < kLeastMagnitude || magnitude > UINT8_MAX || coefficient < 0 || coefficient > 15) {
    return std::nullopt;
  }
  return magnitude >= kNoErrors ? 0 : coefficient / std::pow(10, magnitude);
}

float dbm_of(double microwatts) {
  return static_cast<float>(10 * std::log10(std::max(microwatts, 0.1) / 1000));
}

ReadingPtr PhysicalLayer::find(PortKey key) const {
  const auto found = ports.find(key);
  return found == ports.end() ? nullptr : found->second;
}

PortKey key_of(const LinkEnd& end) {
  return {.guid = end.guid != 0 ? end.guid : stable_hash(end.name + ' ' + end.device),
          .port = static_cast<PortNumber>(end.port)};
}

Subject subject_of(const std::array<LinkEnd, 2>& ends) {
  return {.kind = Subject::Kind::kLink,
          .ends = {ends.begin(), ends.end() - (ends[1] == LinkEnd() ? 1 : 0)}};
}

}  // namespace ibmedic::fabric
