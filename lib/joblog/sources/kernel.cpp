// The kernel's mlx5 driver, from dmesg or syslog. Only syslog names the host.

#include "lib/joblog/rule.hpp"

namespace ibmedic::joblog {
namespace {

// Other drivers use the same words.
bool if_from_mlx5(Reading& reading) { return !reading.event.local.device.empty(); }

bool read_severity(Reading& reading) {
  constexpr int kError = 3;
  if (reading.event.number > kError) {
    reading.event.kind = Kind::kNotice;
    reading.event.detail = "The adapter's firmware logged an issue that it rates below an error";
  }
  return true;
}

}  // namespace

Source kernel_source() {
  const auto failed = [](std::string_view cue, std::string_view how) {
    return Rule{.kind = Kind::kAdapterFailed, .cue = cue, .detail = how};
  };
  return {
      .prefixes = {R"(mlx[45]_core (?P<device>[0-9a-f]+:[0-9a-f:]+\.\d)(?:\x20[\w.-]+)?:)"
                   R"((?: \w+:\d+:\(pid \d+\):)?)"},
      .rules = {
          failed("device's health compromised", "its firmware's heartbeat stopped"),
          failed("PCI slot is unavailable", "it fell off the PCI bus"),
          failed("health recovery failed", "its reset failed"),
          failed("Will cause a leak of a command resource", "a firmware command timed out"),
          failed("initializing state, aborting", "its firmware never finished starting"),
          // With other errors, a virtual function may only lack interrupts or memory.
          {.kind = Kind::kAdapterFailed,
           .cue = "_one failed with error code",
           .then = R"( -(?:5|16|110)\b)",
           .refine = if_from_mlx5,
           .detail = "the driver could not start it"},
          {.kind = Kind::kAdapterFailed,
           .cue = "Fatal error",
           .then = R"( \d+ detected)",
           .detail = "a fatal error"},
          {.kind = Kind::kAdapterFailed,
           .cue = "Health issue observed,",
           .then = R"( (?P<detail>[\w\s]+), severity\({number}\))",
           .refine = read_severity},
          {Kind::kAdapterRecovered, "health recovery succeeded"},
          {Kind::kLinkDown, "Cable unplugged"},
          {Kind::kLinkDown, "Link down", "", if_from_mlx5},
          {Kind::kLinkDown, "Link DOWN", "", if_from_mlx5},
          {Kind::kPortUp, "Cable plugged"},
          {Kind::kPortUp, "Link up", "", if_from_mlx5},
          {Kind::kPortUp, "Link ACTIVE", "", if_from_mlx5},
          {Kind::kCableError, "Cable error,", " {detail}"},
          {Kind::kOverheated, "High temperature on sensors"},
          {Kind::kQpLimit, "status limits exceeded"},
          {Kind::kNarrowSlot,
           "available PCIe bandwidth, limited by",
           R"([^(]*\(capable of (?P<detail>[\d.]+ Gb/s))",
           [](Reading& reading) {
             reading.event.detail = reading.text + " of the " + reading.event.detail;
             return if_from_mlx5(reading);
           },
           {},
           R"((?P<text>[\d.]+ Gb/s) )"},
          {.kind = Kind::kNotice,
           .cue = "insufficient power on the PCIe slot",
           .detail = "The slot advertises less power than the adapter may draw, as it does on many "
                     "healthy hosts"},
      }};
}

}  // namespace ibmedic::joblog
