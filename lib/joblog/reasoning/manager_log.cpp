// What the subnet manager has seen of other hosts' ports. It may be months old, so convicts nobody.

#include <fmt/format.h>

#include "lib/base/hostlist.hpp"
#include "lib/base/text.hpp"
#include "lib/joblog/reasoning/inquiry.hpp"

namespace ibmedic::joblog {
namespace {

constexpr std::uint64_t kFlapping = 3;
constexpr std::size_t kTogether = 3;

Subject link_of(const Event& event) {
  const Endpoint& end = event.local;
  return {.kind = Subject::Kind::kLink,
          .ends = {{.name = end.host.empty() ? event.detail : end.host,
                    .host = end.host,
                    .device = end.device}}};
}

void judge_departures(Inquiry& inquiry) {
  const Events left = inquiry.open(of_kind({Kind::kPortLeft}));
  if (left.size() >= kTogether) {
    inquiry.conclude(
        left,
        {.code = "port_down",
         .severity = Severity::kWarning,
         .summary = fmt::format("{}{} left the fabric, and had not come back by the log's end.",
                                count_of(left.size(), "port"), on_whom(left)),
         .action = "Unless those hosts were turned off, look for a switch that they share."});
    return;
  }
  for (const Event* event : left) {
    inquiry.conclude({event},
                     {.code = "port_down",
                      .severity = Severity::kWarning,
                      .subject = link_of(*event),
                      .summary = "The link went down, and had not come back by the log's end.",
                      .action = "Unless that node was turned off, reseat or replace the cable."});
  }
}

}  // namespace

void judge_manager_log(Inquiry& inquiry) {
  for (const Event* event : inquiry.open(of_kind({Kind::kPortFlapped}))) {
    inquiry.conclude(
        {event},
        {.code = "link_flapping",
         .severity = event->count >= kFlapping ? Severity::kWarning : Severity::kInfo,
         .subject = link_of(*event),
         .summary = fmt::format("The link went down and came back within seconds, {}.",
                                event->count == 1 ? "once" : count_of(event->count, "time")),
         .action = "Reseat both ends of the cable, and replace it if the flaps go on."});
  }
  judge_departures(inquiry);
  for (const Event* event : inquiry.open(of_kind({Kind::kPortTrap}))) {
    inquiry.conclude(
        {event}, {.code = "link_errors",
                  .severity = Severity::kWarning,
                  .subject = {.kind = Subject::Kind::kLink,
                              .ends = {{.name = event->peer.name(),
                                        .port = static_cast<int>(event->number % 256)}}},
                  .summary = fmt::format("The port sent the subnet manager {}: {}.",
                                         count_of(event->count, "trap"), event->detail),
                  .action = "Reseat both ends of the cable, and replace it if the traps go on."});
  }
}

}  // namespace ibmedic::joblog
