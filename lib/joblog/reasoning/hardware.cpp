// What a host reports of its own ports, cables and adapters.

#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <map>

#include "lib/joblog/reasoning/inquiry.hpp"

namespace ibmedic::joblog {
namespace {

using Reach = Verdict::Reach;

// From this many hosts on, one cause that they share is likelier than as many separate faults.
constexpr std::size_t kSharedFault = 3;
constexpr std::size_t kMaxAlternatives = 16;

std::map<std::string, Events> by_host(const Events& events) {
  std::map<std::string, Events> groups;
  for (const Event* event : events) {
    groups[event->local.host].push_back(event);
  }
  return groups;
}

// A rank whose host is unknown is shown, but is nothing that can be drained.
Finding at_own_host(const Events& events, Finding finding) {
  std::vector<const Endpoint*> ends;
  for (const Event* event : events) {
    ends.push_back(&event->local);
  }
  finding.subject = subject_of(ends);
  if (ends.front()->host.empty()) {
    finding.subject.host.clear();
    if (finding.subject.device.empty()) {
      finding.subject = job_subject();
    }
  }
  return finding;
}

void conclude_per_host(Inquiry& inquiry, const Events& events, Reach reach,
                       const std::function<Finding(const Events&)>& describe,
                       const std::string& shared_action) {
  const Names hosts = hosts_of(events);
  if (hosts.size() < kSharedFault) {
    for (const auto& [host, own] : by_host(events)) {
      inquiry.conclude(own, at_own_host(own, describe(own)), reach);
    }
    return;
  }
  Finding finding = describe(events);
  finding.subject = {.kind = Subject::Kind::kFabric};
  finding.action = shared_action;
  for (const std::string& host : hosts) {
    if (hosts.size() <= kMaxAlternatives) {
      finding.alternatives.push_back({.kind = Subject::Kind::kHost, .host = host});
    }
  }
  inquiry.conclude(events, std::move(finding), reach);
}

// The history of each port or adapter: when it first and last said that it works.
class Recoveries {
 public:
  Recoveries(const Inquiry& inquiry, Kind kind) {
    for (const Event* event : inquiry.all(of_kind({kind}))) {
      auto& span = spans_.try_emplace(key(*event), event->first, event->last).first->second;
      span.second = std::max(span.second, event->last);
    }
  }

  bool follows(const Event& fault) const {
    const auto span = spans_.find(key(fault));
    return span != spans_.end() && span->second.second > fault.last;
  }
  bool precedes(const Event& fault) const {
    const auto span = spans_.find(key(fault));
    return span != spans_.end() && span->second.first < fault.last;
  }

 private:
  static std::string key(const Event& event) {
    return fmt::format("{} {} {}", event.local.host, event.local.device, event.local.port);
  }

  std::map<std::string, std::pair<Place, Place>> spans_;
};

// Who the failed transfers may have been from or to.
class Failures {
 public:
  explicit Failures(const Inquiry& inquiry) {
    for (const Event* event : inquiry.all(is_failed_transfer)) {
      senders_.insert(event->local.host);
      peers_.insert(event->peer.host);
    }
    hung_ = !inquiry.all(of_kind({Kind::kCollectiveTimeout, Kind::kRemoteError})).empty();
    for (const Event* event : inquiry.all([](const Event& one) {
           return is_failed_transfer(one) || one.kind == Kind::kCollectiveTimeout ||
                  one.kind == Kind::kRemoteError;
         })) {
      began_ = std::min(began_, event->time.value_or(0));
    }
  }

  // A kernel's log goes back months. A day allows for logs in different time zones.
  bool came_long_after(const Event& fault) const {
    constexpr double kDay = 24 * 3600;
    return fault.last_time && *fault.last_time + kDay < began_;
  }

  bool sent_to(const std::string& host) const { return !host.empty() && peers_.contains(host); }
  bool may_involve(const std::string& host) const {
    return hung_ || senders_.contains(host) || peers_.contains(host) || peers_.contains("") ||
           (host.empty() && !peers_.empty());
  }

 private:
  Names senders_;
  Names peers_;
  bool hung_ = false;
  double began_ = std::numeric_limits<double>::max();
};

void judge_adapters(Inquiry& inquiry, const Failures& failures) {
  const Events failed = inquiry.open([](const Event& event) {
    // Creating an object involves no network, unlike resolving a peer's address.
    const bool local_call = event.detail.find("create") != std::string::npos &&
                            event.detail.find("_ah") == std::string::npos;
    return event.kind == Kind::kAdapterFailed ||
           (event.kind == Kind::kCallFailed && local_call && event.error == "Connection timed out");
  });
  const Recoveries recoveries(inquiry, Kind::kAdapterRecovered);
  const Recoveries ups(inquiry, Kind::kPortUp);
  const auto describe = [&](const Events& events) {
    const Event& first = *events.front();
    const bool recovered = std::ranges::all_of(events, [&](const Event* event) {
      return recoveries.follows(*event) || ups.follows(*event);
    });
    const bool old = std::ranges::all_of(
        events, [&](const Event* event) { return failures.came_long_after(*event); });
    const bool harmless = recovered && (old || !failures.may_involve(first.local.host));
    return Finding{
        .code = "adapter_failed",
        .severity = harmless ? Severity::kWarning : Severity::kCritical,
        .summary = fmt::format(
            "The adapter{} failed{}: {}.", on_whom(events), recovered ? " and was reset" : "",
            first.kind == Kind::kCallFailed
                ? "its firmware did not answer " + first.detail + ", which involves no network"
                : first.detail),
        .action =
            "Read the mlx5 lines in that host's dmesg, reboot it and run `ibmedic check` there. "
            "If it recurs, update the firmware or replace the adapter."};
  };
  conclude_per_host(inquiry, failed, Reach::kHardware, describe,
                    "So many adapters rarely break at once: compare their firmware and driver "
                    "versions with those of hosts that work.");
}

void judge_ports(Inquiry& inquiry, const Failures& failures) {
  const Recoveries ups(inquiry, Kind::kPortUp);
  // The kernel also reports ports that nobody uses, and each port as it starts.
  inquiry.dismiss(inquiry.open([&](const Event& event) {
    return event.kind == Kind::kLinkDown && !ups.precedes(event) && ups.follows(event) &&
           !failures.sent_to(event.local.host);
  }));
  const auto did_harm = [&](const Event& event) {
    const std::string& host = event.local.host;
    if (ups.follows(event) && failures.came_long_after(event)) {
      return false;
    }
    if (event.kind == Kind::kPortDown) {
      return !ups.follows(event) || failures.may_involve(host);
    }
    return failures.sent_to(host) || (ups.precedes(event) && failures.may_involve(host));
  };

  const Filter is_down = of_kind({Kind::kPortDown, Kind::kLinkDown});
  const Names harmed = hosts_of(only(inquiry.open(is_down), did_harm));
  for (const bool harmful : {true, false}) {
    const Events events = inquiry.open([&](const Event& event) {
      return is_down(event) && (!harmful || did_harm(event) || harmed.contains(event.local.host));
    });
    const auto describe = [&](const Events& own) {
      const bool back =
          std::ranges::all_of(own, [&](const Event* event) { return ups.follows(*event); });
      return Finding{.code = back && !harmful ? "link_flapping" : "port_down",
                     .severity = harmful ? Severity::kCritical : Severity::kWarning,
                     .summary = fmt::format(
                         "The link{} went down{}{}.", on_whom(own), back ? " and came back" : "",
                         harmful ? "" : "; the log shows no transfer that failed for it"),
                     .action = fmt::format("Reseat or replace that port's cable, then run {}.",
                                           probe_command("", own.front()->local.host))};
    };
    conclude_per_host(inquiry, events, harmful ? Reach::kHardware : Reach::kNothing, describe,
                      "Look for a switch that these hosts share, and for its reboot or loss of "
                      "power; `ibmedic report` shows what is down now.");
  }
}

void judge_cables(Inquiry& inquiry) {
  for (const auto& [host, events] : by_host(inquiry.open(of_kind({Kind::kCableError})))) {
    inquiry.conclude(
        events,
        at_own_host(events, {.code = "link_errors",
                             .severity = Severity::kWarning,
                             .summary = fmt::format("The cable's module{} reports an error: {}.",
                                                    on_whom(events), detail_of(events)),
                             .action = "Reseat the cable, and replace it if the error returns."}));
  }
  for (const auto& [host, events] : by_host(inquiry.open(of_kind({Kind::kOverheated})))) {
    inquiry.conclude(
        events,
        at_own_host(events, {.code = "adapter_overheated",
                             .severity = Severity::kWarning,
                             .summary = fmt::format("The adapter{} is too hot.", on_whom(events)),
                             .action = "Check that host's fans and air flow."}));
  }
  for (const auto& [host, events] : by_host(inquiry.open(of_kind({Kind::kNarrowSlot})))) {
    inquiry.conclude(
        events, at_own_host(events, {.code = "link_degraded",
                                     .severity = Severity::kWarning,
                                     .summary = fmt::format(
                                         "The PCIe slot{} gives {} that the adapter can use.",
                                         on_whom(events), detail_of(events)),
                                     .action = "If that is less than the port's rate, reseat the "
                                               "adapter or move it to a wider slot."}));
  }
}

void judge_lost_hosts(Inquiry& inquiry) {
  const auto describe = [](const Events& events) {
    const std::string& host = events.front()->local.host;
    Finding finding{.code = "host_unreachable",
                    .severity = Severity::kCritical,
                    .summary = fmt::format("{} lost contact with its daemon{}.", detail_of(events),
                                           on_whom(events)),
                    .action = fmt::format("See whether that host crashed or rebooted, then run {}.",
                                          probe_command("", host))};
    // mpirun's daemon also dies with a job that fills the host's memory.
    if (!host.empty() &&
        std::ranges::all_of(events, [](const Event* event) { return event->detail == "mpirun"; })) {
      finding.alternatives = {job_subject()};
    }
    return finding;
  };
  conclude_per_host(inquiry, inquiry.open(of_kind({Kind::kHostLost})), Reach::kHardware, describe,
                    "Check the power and the management network that these hosts share.");
}

void judge_unmanaged_ports(Inquiry& inquiry) {
  const Events waiting = inquiry.open(of_kind({Kind::kPortInit}));
  if (waiting.empty()) {
    return;
  }
  inquiry.conclude(
      waiting,
      {.code = "no_subnet_manager",
       .severity = Severity::kCritical,
       .subject = {.kind = Subject::Kind::kFabric},
       .summary = fmt::format("A port{} has its link, but no subnet manager has made it active.",
                              on_whom(waiting)),
       .action = "Start the subnet manager, or find why it does not reach this port (`sminfo`). "
                 "The cable works."},
      Reach::kJob);
}

}  // namespace

void judge_hardware(Inquiry& inquiry) {
  const Failures failures(inquiry);
  judge_adapters(inquiry, failures);
  // A failed adapter takes its ports down, and refuses every call.
  const Filter follows_adapter = of_kind({Kind::kPortDown, Kind::kLinkDown});
  for (Verdict* cause : inquiry.causes()) {
    inquiry.dismiss(inquiry.open([&](const Event& event) {
      return follows_adapter(event) && cause->hosts.contains(event.local.host);
    }));
  }
  judge_ports(inquiry, failures);
  judge_cables(inquiry);
  judge_lost_hosts(inquiry);
  judge_unmanaged_ports(inquiry);

  for (Verdict* cause : inquiry.causes()) {
    const Filter follows = of_kind({Kind::kCallFailed, Kind::kQueueError, Kind::kCompletion});
    inquiry.attribute(inquiry.open([&](const Event& event) {
      return follows(event) && cause->hosts.contains(event.local.host);
    }),
                      *cause);
    // The GID table changes whenever a link does.
    inquiry.dismiss(inquiry.open([&](const Event& event) {
      return event.kind == Kind::kGidChange && cause->hosts.contains(event.local.host);
    }));
  }
}

}  // namespace ibmedic::joblog
