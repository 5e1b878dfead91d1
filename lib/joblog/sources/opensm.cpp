// OpenSM's log, which tells of other hosts' ports.

#include "lib/fabric/names.hpp"
#include "lib/fabric/scanner.hpp"
#include "lib/joblog/log.hpp"
#include "lib/joblog/rule.hpp"

namespace ibmedic::joblog {
namespace {

// Its stamps have no year, so this counts from the start of the month.
std::int64_t seconds_of(std::string_view stamp) {
  fabric::Scanner scanner(stamp);
  std::int64_t seconds = 0;
  for (const int unit : {0, 24, 60, 60}) {
    scanner.take(":");
    seconds = seconds * unit + static_cast<std::int64_t>(scanner.decimal(60).value_or(0));
  }
  return seconds;
}

bool read_removal(Reading& reading) {
  Event& event = reading.event;
  fabric::Node node{.kind = fabric::NodeKind::kAdapter};
  fabric::describe_node(node, event.detail);
  event.detail = node.name;
  event.local = {.host = node.device.empty() ? "" : node.host, .device = node.device};
  event.number = seconds_of(reading.text);
  reading.log.hold("opensm " + event.error, event);
  return false;
}

bool read_return(Reading& reading) {
  constexpr std::int64_t kShortestBoot = 20;
  const std::string key = "opensm " + reading.event.error;
  if (Event* removal = reading.log.held(key)) {
    const std::int64_t away = seconds_of(reading.text) - std::exchange(removal->number, 0);
    removal->kind = away >= 0 && away < kShortestBoot ? Kind::kPortFlapped : Kind::kStartUp;
    reading.log.release(key);
  }
  return false;
}

}  // namespace

Source opensm_source() {
  constexpr std::string_view kPort = R"((?P<error>0x\w+) LID range [^\n]*?node: ?{detail})";
  constexpr std::string_view kStamp = R"([a-z]\x20+(?P<text>\d+\x20\d\d:\d\d:\d\d)[^\n]*)";
  return {.rules = {
              {.kind = Kind::kPortLeft,
               .cue = "Removed port with GUID:",
               .then = kPort,
               .refine = read_removal,
               .before = kStamp,
               .span = Span::kLinked},
              {.kind = Kind::kStartUp,
               .cue = "Discovered new port with GUID:",
               .then = kPort,
               .refine = read_return,
               .before = kStamp,
               .span = Span::kLinked},
              {Kind::kPortTrap, "Received Generic Notice",
               R"( type:\d+ num:(?:129|130|131) \((?P<detail>[^)\n]+)\)[^\n]*? from LID:{peer_lid})"
               R"((?: Port {number})?)"},
              {Kind::kStartUp, "Received Generic Notice"},
              {Kind::kNoActivePort, "SM port is down"},
              {Kind::kStartUp, "SUBNET UP"},
          }};
}

}  // namespace ibmedic::joblog
