// What no other step has claimed: after-effects, symptoms that have no cause in the log, and
// harmless warnings.

#include <fmt/format.h>

#include <map>

#include "lib/base/text.hpp"
#include "lib/joblog/reasoning/inquiry.hpp"

namespace ibmedic::joblog {
namespace {

void judge_stall(Inquiry& inquiry) {
  const Events stalls = inquiry.open(of_kind({Kind::kBenchmarkStalled}));
  if (stalls.empty() || !inquiry.causes().empty()) {
    return;
  }
  const Event& stall = *stalls.front();
  const auto size = static_cast<std::uint64_t>(stall.number);
  const Events named = inquiry.all([](const Event& event) { return !event.local.host.empty(); });
  const Names hosts = hosts_of(named);
  inquiry.conclude(
      stalls,
      {.code = "transfer_stalls",
       .severity = Severity::kWarning,
       .subject = job_subject(),
       .summary = fmt::format("The {} gave no result after {} and was interrupted; the log shows "
                              "no fabric fault.",
                              stall.detail, format_bytes(size)),
       .action = fmt::format(
           "Run {}: it names the first operation and size that stall. If none "
           "does, verbs are healthy: suspect the MPI layer.",
           hosts.empty() ? probe_command("", "") : probe_command(*hosts.begin(), *hosts.rbegin())),
       .size_bytes = 2 * size},
      Verdict::Reach::kJob);
}

bool is_refusal(const Event& event) {
  return event.error.starts_with("rejected") || event.error == "Connection refused" ||
         event.error.ends_with("REJECTED");
}

// With no cause in the log, the most telling symptom stands for the failure.
void judge_symptoms(Inquiry& inquiry) {
  const auto conclude = [&](std::vector<Kind> kinds, const char* code, const auto& summary,
                            const std::string& action) {
    const Events events = inquiry.open(of_kind(std::move(kinds)));
    if (events.empty() || !inquiry.causes().empty()) {
      return;
    }
    const Event& first = *events.front();
    inquiry.conclude(
        events,
        {.code = code,
         .severity = Severity::kWarning,
         .subject = job_subject(),
         .summary = fmt::format(
             fmt::runtime(summary), fmt::arg("on", on_whom(events)),
             fmt::arg("detail", first.detail), fmt::arg("device", first.local.device),
             fmt::arg("what", first.detail.empty() ? "A collective" : first.detail),
             fmt::arg("why", first.error.empty() ? "" : " (" + first.error + ")"),
             fmt::arg("dead", count_of(first.number, "process", "processes")),
             fmt::arg("error", first.error),
             fmt::arg("peer", first.peer.name().empty() ? "its peer" : first.peer.name())),
         .action = fmt::format(fmt::runtime(action),
                               fmt::arg("probe", probe_command(first.local.host, first.peer)))},
        Verdict::Reach::kJob);
  };
  const Events refused = inquiry.open(
      [](const Event& event) { return event.kind == Kind::kConnectFailed && is_refusal(event); });
  conclude({Kind::kConnectFailed}, "connect_failed",
           refused.empty() ? "{detail} failed{on}{why}, so there was no RDMA connection to {peer}."
                           : "{detail} failed{on}{why}; {peer} answered, so the path works.",
           refused.empty()
               ? "Check that both ends have an address on their RDMA interface, then run {probe}."
               : "See whether the service runs there, and listens on that address and port.");
  conclude(
      {Kind::kProcessDead}, "job_ended", "NCCL's RAS finds {dead} dead, the first on {peer}.",
      "Read what those ranks printed last. If all of a node's are dead, see whether it is up.");
  conclude({Kind::kSetUpFailed}, "connect_failed",
           "Start-up failed{on} in {detail}; the log does not say why.",
           "Run `ibmedic check` inside the job there, then {probe}.");
  conclude({Kind::kTransportsDiffer}, "connect_failed",
           "Ranks{on} chose different transports, so one of them could not use its first choice.",
           "Run the job with `--mca pml ucx`, so that this rank says why.");
  conclude({Kind::kSocketFailed}, "connect_failed",
           "A TCP connection{on} to {peer} failed ({error}); RDMA was not involved.",
           "Set NCCL_SOCKET_IFNAME to an interface that all hosts share, and check the firewall.");
  conclude({Kind::kCompletion}, "cause_not_logged",
           "Requests were flushed{on}, which only follows an error that this log does not have.",
           "Give `ibmedic explain` the other ranks' logs and that host's dmesg too, or run "
           "{probe}.");
  conclude({Kind::kCollectiveTimeout}, "cause_not_logged",
           "{what} timed out{on} with no transport error; the log cannot tell a rank that "
           "never joined from a silent network fault.",
           "Look for the rank that did not time out, and run the job with NCCL_DEBUG=INFO. To "
           "clear the fabric, run {probe}.");
  conclude({Kind::kPeerClosed}, "job_ended",
           "A process{on} found that {peer} had closed the connection, which means that a process "
           "ended; that is not a fabric fault.",
           "Read what the peer's ranks printed last.");
  conclude({Kind::kRemoteError}, "cause_not_logged",
           "Communication failed{on}; the log cannot tell a peer that ended from a network fault.",
           "Run the job with NCCL_DEBUG=WARN or FI_LOG_LEVEL=warn. To clear the fabric, run "
           "{probe}.");
  conclude({Kind::kAdapterError}, "cause_not_logged",
           "An error{on} names the adapter {device}{why}, and is not one that ibmedic knows.",
           "Run `ibmedic check` there, and read that host's dmesg.");
  conclude({Kind::kCrash, Kind::kKilled, Kind::kExit}, "job_ended",
           "A process{on} ended early; the log shows no fabric error.",
           "Read what that process printed last.");
}

void attribute_the_rest(Inquiry& inquiry) {
  const std::vector<Verdict*> causes = inquiry.causes();
  const Filter follows =
      of_kind({Kind::kCompletion, Kind::kPeerSilent, Kind::kQueueError, Kind::kTransportsDiffer,
               Kind::kSetUpFailed, Kind::kSocketFailed, Kind::kCrash, Kind::kKilled, Kind::kExit,
               Kind::kCancelled, Kind::kPeerClosed, Kind::kCollectiveTimeout, Kind::kRemoteError,
               Kind::kBenchmarkStalled, Kind::kOutOfMemory, Kind::kConnectFailed,
               Kind::kProcessDead, Kind::kAdapterError});
  for (Verdict* cause : causes) {
    inquiry.attribute(inquiry.open([&](const Event& event) {
      return follows(event) &&
             (cause->hosts.contains(event.local.host) || cause->hosts.contains(event.peer.host));
    }),
                      *cause);
  }
  if (!causes.empty()) {
    inquiry.attribute(inquiry.open(follows), *causes.front());
  }
}

void note(Inquiry& inquiry, const Events& events, const char* code, const std::string& summary) {
  if (!events.empty()) {
    inquiry.conclude(
        events,
        at_printers(events, {.code = code, .severity = Severity::kInfo, .summary = summary}));
  }
}

void note_harmless(Inquiry& inquiry) {
  const Events no_inline = inquiry.open(of_kind({Kind::kNoInlineData}));
  note(inquiry, no_inline, "no_inline_data",
       fmt::format("The device granted no inline data{}, which only slows small messages.",
                   on_whom(no_inline)));

  const Events unknown = inquiry.open(of_kind({Kind::kUnknownDevice}));
  const std::string device = unknown.empty() ? "" : unknown.front()->local.device;
  note(inquiry, unknown, "harmless_warning",
       fmt::format("Open MPI does not know {}{}, and uses default parameters for it.",
                   device.empty() ? "the device" : device, on_whom(unknown)));

  const Events changes = inquiry.open(of_kind({Kind::kGidChange}));
  note(inquiry, changes, "harmless_warning",
       fmt::format("The GID table changed{}, as it does when an IP address comes or goes.",
                   on_whom(changes)));

  std::map<std::string, Events> notices;
  for (const Event* event : inquiry.open(of_kind({Kind::kNotice}))) {
    notices[event->detail].push_back(event);
  }
  for (const auto& [meaning, events] : notices) {
    const std::string where = on_whom(events);
    note(inquiry, events, "harmless_warning",
         meaning + (where.empty() ? "." : "; seen" + where + "."));
  }
}

}  // namespace

void judge_remains(Inquiry& inquiry) {
  judge_stall(inquiry);
  judge_symptoms(inquiry);
  attribute_the_rest(inquiry);
  note_harmless(inquiry);
}

}  // namespace ibmedic::joblog
