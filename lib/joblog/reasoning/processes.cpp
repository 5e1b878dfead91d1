// Processes that ended for reasons of their own. Their peers then see network errors.

#include <fmt/format.h>

#include <map>

#include "lib/joblog/reasoning/inquiry.hpp"

namespace ibmedic::joblog {
namespace {

// Tells a process's own failure from its answer to a network error.
class NetworkErrors {
 public:
  explicit NetworkErrors(const Inquiry& inquiry) {
    for (const Event* event : inquiry.all(is_network_error)) {
      first_ = first_ == nullptr ? event : first_;
      first_of_.try_emplace(event->local.name(), event);
      // What made a collective time out was printed minutes before, on whichever host.
      if (event->local.host.empty() || event->kind == Kind::kCollectiveTimeout) {
        first_unplaced_ = first_unplaced_ == nullptr ? event : first_unplaced_;
      }
      if (is_failed_transfer(*event)) {
        transfer_failed_ = true;
        peers_.insert(event->peer.host.empty() ? event->peer.rank : event->peer.host);
      }
    }
    peers_.erase("");
  }

  bool transfer_failed() const { return transfer_failed_; }
  bool none_before(const Event& event) const { return !first_ || !precedes(*first_, event); }
  bool were_sent_to(const Event& event) const { return peers_.contains(event.local.name()); }
  bool all_after(const Event& event) const { return first_ && precedes(event, *first_); }

  // Whether its host had already reported one. Where hosts are unknown, any may be its.
  bool struck_before(const Event& event) const {
    if (event.local.name().empty()) {
      return !none_before(event);
    }
    const auto own = first_of_.find(event.local.name());
    return (own != first_of_.end() && precedes(*own->second, event)) ||
           (first_unplaced_ != nullptr && precedes(*first_unplaced_, event) &&
            !were_sent_to(event));
  }

 private:
  static bool is_network_error(const Event& event) {
    return is_failed_transfer(event) || event.kind == Kind::kCollectiveTimeout ||
           event.kind == Kind::kCallFailed || event.kind == Kind::kQueueError ||
           event.kind == Kind::kConnectFailed || event.kind == Kind::kSetUpFailed ||
           event.kind == Kind::kSocketFailed;
  }

  const Event* first_ = nullptr;
  const Event* first_unplaced_ = nullptr;
  std::map<std::string, const Event*> first_of_;
  Names peers_;
  bool transfer_failed_ = false;
};

void blame_job(Inquiry& inquiry, const Events& events, const char* code, const std::string& what,
               const char* action) {
  if (events.empty()) {
    return;
  }
  Verdict& verdict = inquiry.conclude(events,
                                      {.code = code,
                                       .severity = Severity::kWarning,
                                       .subject = job_subject(),
                                       .summary = what + "; that is not a fabric fault.",
                                       .action = action},
                                      Verdict::Reach::kProcess);
  for (const Event* event : events) {
    if (!event->local.rank.empty() && event->local.host.empty()) {
      verdict.hosts.insert(event->local.rank);
    }
  }
}

}  // namespace

void judge_processes(Inquiry& inquiry) {
  const NetworkErrors errors(inquiry);

  const Events starved = inquiry.open([&](const Event& event) {
    return event.kind == Kind::kOutOfMemory &&
           (!event.detail.empty() || !errors.struck_before(event));
  });
  blame_job(inquiry, starved, "job_out_of_memory", "The job ran out of memory" + on_whom(starved),
            "Give the job more memory or a smaller problem, and run it again on the same hosts.");

  const std::vector<Verdict*> causes = inquiry.causes();
  const Events crashed = inquiry.open([&](const Event& event) {
    return event.kind == Kind::kCrash && !errors.struck_before(event) &&
           (causes.empty() || !precedes(*causes.front()->events.front(), event));
  });
  const std::string how = detail_of(crashed);
  blame_job(inquiry, crashed, "job_crashed",
            fmt::format("A process{} crashed with {}", on_whom(crashed), how),
            how == "a GPU error"
                ? "Look for an Xid in that host's dmesg; without one, debug the program."
                : "Debug the program from that process's backtrace or core file.");

  const Events cancelled = inquiry.open([&](const Event& event) {
    return event.kind == Kind::kCancelled && errors.none_before(event);
  });
  if (inquiry.causes().empty() && !cancelled.empty()) {
    inquiry.conclude(cancelled,
                     {.code = "job_ended",
                      .severity = Severity::kWarning,
                      .subject = job_subject(),
                      .summary = fmt::format("Slurm ended the job {}, with no fabric error before.",
                                             detail_of(cancelled)),
                      .action = "If it had stopped making progress, run `ibmedic probe HOST` "
                                "between its hosts."},
                     Verdict::Reach::kProcess);
  }
  if (!inquiry.causes().empty()) {
    return;
  }

  // Launchers kill and report the survivors too, and programs catch exceptions. So the rest count
  // only where the errors point at them, or come later.
  const Filter shows_failure = of_kind({Kind::kExit, Kind::kKilled, Kind::kPeerClosed,
                                        Kind::kRemoteError, Kind::kCollectiveTimeout});
  const bool failed = !inquiry.all(shows_failure).empty();
  const Events raised = inquiry.open([&](const Event& event) {
    return event.kind == Kind::kException && !errors.struck_before(event) &&
           (errors.transfer_failed() ? errors.were_sent_to(event)
                                     : failed && errors.none_before(event));
  });
  blame_job(inquiry, raised, "job_crashed",
            fmt::format("The program raised {}{}", detail_of(raised), on_whom(raised)),
            "Debug the program from that traceback.");

  const Events kills = inquiry.open(of_kind({Kind::kKilled}));
  const bool one_host = hosts_of(kills).size() <= 1;
  const Events killed = only(kills, [&](const Event& event) {
    const bool singled_out = one_host && errors.were_sent_to(event);
    return !errors.struck_before(event) && (errors.none_before(event) || singled_out);
  });
  const Events ends = inquiry.open(of_kind({Kind::kExit, Kind::kKilled}));
  const bool first_to_end = !killed.empty() && (one_host || ends.front()->kind == Kind::kKilled);
  if (raised.empty() && first_to_end) {
    blame_job(inquiry, killed, "job_crashed",
              fmt::format("A process{} was killed by signal 9", on_whom(killed)),
              "Look for the out-of-memory killer in that host's dmesg, or in `sacct -j JOB`.");
  }

  const Events exits = inquiry.open([&](const Event& event) {
    return event.kind == Kind::kExit && errors.transfer_failed() && errors.all_after(event);
  });
  if (inquiry.causes().empty()) {
    blame_job(inquiry, exits, "job_ended",
              fmt::format("A process{} ended before any transfer failed", on_whom(exits)),
              "Read what that process printed last.");
  }
}

}  // namespace ibmedic::joblog
