// Hosts that found no RDMA device, and jobs that went on over TCP.

#include <fmt/format.h>

#include <algorithm>

#include "lib/joblog/reasoning/inquiry.hpp"

namespace ibmedic::joblog {
namespace {

std::string reason_of(const Event& event) {
  return event.kind == Kind::kNoActivePort ? "no RDMA port is active" : event.detail;
}

bool ran_on_one_host(const Inquiry& inquiry) {
  const Events counts = inquiry.all(of_kind({Kind::kHostCount}));
  return !counts.empty() &&
         std::ranges::all_of(counts, [](const Event* event) { return event->number == 1; }) &&
         hosts_of(inquiry.all(of_kind({Kind::kTcpInUse, Kind::kRdmaInUse}))).size() <= 1;
}

void judge_sharp(Inquiry& inquiry) {
  if (const Events events = inquiry.open(of_kind({Kind::kNoSharp})); !events.empty()) {
    const std::string why = detail_of(events);
    inquiry.conclude(
        events,
        {.code = "sharp_unavailable",
         .severity = Severity::kWarning,
         .subject = job_subject(),
         .summary = fmt::format("The job could not use SHARP{}; no link or host is at fault.",
                                why.empty() ? "" : " (" + why + ")"),
         .action = "Read sharp_am's log. Without SHARP, collectives work but are slower."});
  }
}

}  // namespace

void judge_fallback(Inquiry& inquiry) {
  judge_sharp(inquiry);
  const Filter is_missing = of_kind({Kind::kNoDevice, Kind::kNoActivePort});
  const Events tcp = inquiry.open(of_kind({Kind::kTcpInUse}));
  if (ran_on_one_host(inquiry)) {
    return;
  }

  const Names on_tcp = hosts_of(tcp);
  if (!tcp.empty()) {
    const Events reasons = inquiry.open([&](const Event& event) {
      return is_missing(event) && (on_tcp.empty() || on_tcp.contains(event.local.host));
    });
    const Names asked = hosts_of(inquiry.all(of_kind({Kind::kRdmaTurnedOff})));
    const bool on_purpose = !asked.empty() && std::ranges::includes(asked, on_tcp);
    Finding finding{.code = "tcp_fallback",
                    .severity = on_purpose ? Severity::kInfo : Severity::kWarning,
                    .summary = fmt::format("The job used TCP instead of RDMA{}{}.", on_whom(tcp),
                                           on_purpose        ? ", as its environment asks"
                                           : reasons.empty() ? ""
                                                             : ": " + reason_of(*reasons.front())),
                    .action = on_purpose
                                  ? "Unset NCCL_IB_DISABLE and NCCL_NET to use the fabric."
                                  : "Run `ibmedic check` inside the job there. A container needs "
                                    "/dev/infiniband and rdma-core's libraries."};
    if (!reasons.empty()) {
      finding.evidence.push_back(inquiry.cite(*reasons.front()));
    }
    inquiry.dismiss(reasons);
    // NCCL cannot connect a host on TCP to one on RDMA.
    const Events rdma = inquiry.all([&](const Event& event) {
      return event.kind == Kind::kRdmaInUse && !on_tcp.contains(event.local.host);
    });
    inquiry.conclude(tcp, at_printers(tcp, std::move(finding)),
                     rdma.empty() ? Verdict::Reach::kNothing : Verdict::Reach::kJob);
  }

  // A host that went on over another adapter or a plugin lacks nothing.
  const Names served = hosts_of(inquiry.all(of_kind({Kind::kRdmaInUse})));
  inquiry.dismiss(inquiry.open(
      [&](const Event& event) { return is_missing(event) && served.contains(event.local.host); }));
  const bool set_up_failed =
      !inquiry.all(of_kind({Kind::kSetUpFailed, Kind::kTransportsDiffer})).empty();
  for (const Kind kind : {Kind::kNoActivePort, Kind::kNoDevice}) {
    const Events events = inquiry.open(of_kind({kind}));
    if (events.empty()) {
      continue;
    }
    const bool inactive = kind == Kind::kNoActivePort;
    const bool stopped = set_up_failed || !events.front()->error.empty();
    inquiry.conclude(
        events,
        at_printers(events,
                    {.code = inactive ? "port_down" : "no_rdma_device",
                     .severity = Severity::kWarning,
                     .summary = fmt::format("The job could not use RDMA as it meant to{}: {}.{}",
                                            on_whom(events), reason_of(*events.front()),
                                            stopped ? "" : " If it went on, it may have used TCP."),
                     .action = inactive ? "Run `ibmedic check` there: it tells a dead cable from a "
                                          "missing subnet manager."
                                        : "Run `ibmedic check` inside the job there, and compare "
                                          "its devices with those that the job asks for."}),
        stopped ? Verdict::Reach::kJob : Verdict::Reach::kNothing);
  }
}

}  // namespace ibmedic::joblog
