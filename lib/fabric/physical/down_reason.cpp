#include "lib/fabric/physical/down_reason.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace ibmedic::fabric {
namespace {

struct Reason {
  std::uint8_t first;
  std::uint8_t last;
  std::string_view text;
  bool by_command = false;
};

// Codes that say only that the peer did it, or nothing, are left out.
constexpr auto kReasons = std::to_array<Reason>({
    {2, 2, "too many bit errors"},
    {3, 6, "the signal lost its lock or alignment"},
    {9, 10, "too many errors or retransmissions"},
    {13, 13, "too many integrity errors"},
    {28, 30, "a bad signal"},
    {47, 47, "a bad signal"},
    {16, 16, "a command, on a link with many bit errors"},
    {18, 18, "a command, on a link with many bit errors"},
    {23, 23, "the cable was unplugged"},
    {24, 24, "the module could not be read"},
    {25, 25, "heat"},
    {26, 27, "the module drew too much current or power"},
    {12, 12, "credits did not come back, which is no fault of the cable"},
    {14, 14, "a buffer ran over, which is no fault of the cable"},
    {31, 31, "credits or buffers, which is no fault of the cable"},
    {15, 15, "a command", true},
    {17, 17, "a command", true},
    {22, 22, "a command", true},
});

}  // namespace

DownCause explain_down(std::span<const LinkEnd> ends, const std::array<ReadingPtr, 2>& readings) {
  DownCause cause;
  for (const auto code : {&DownReason::local, &DownReason::remote}) {
    for (std::size_t side = 0; side < ends.size(); ++side) {
      const std::optional<DownReason> down =
          readings.at(side) ? readings.at(side)->down : std::nullopt;
      const auto* reason = std::ranges::find_if(kReasons, [&](const Reason& one) {
        return down && (*down).*code >= one.first && (*down).*code <= one.last;
      });
      // One end that is switched off looks like a lost signal to the other.
      if (reason != kReasons.end() &&
          (cause.sentence.empty() || (reason->by_command && !cause.by_command))) {
        cause = {fmt::format("{} gives {} reason for the last down: {}.", describe(ends[side]),
                             code == &DownReason::local ? "its" : "its peer's", reason->text),
                 reason->by_command};
      }
    }
  }
  return cause;
}

}  // namespace ibmedic::fabric
