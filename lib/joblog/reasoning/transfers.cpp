// Transfers whose retries ran out. The host that prints one is usually the victim.

#include <fmt/format.h>

#include <algorithm>

#include "lib/base/hostlist.hpp"
#include "lib/base/text.hpp"
#include "lib/joblog/identities.hpp"
#include "lib/joblog/reasoning/inquiry.hpp"
#include "lib/joblog/reasoning/suspects.hpp"

namespace ibmedic::joblog {
namespace {

using Reach = Verdict::Reach;

constexpr std::size_t kFewPairs = 3;

bool is_rnr(const Event& event) { return event.number == kRnrRetryExceeded; }

bool only_rnr(const Events& events) { return only(events, is_rnr).size() == events.size(); }

const char* failure_of(const Events& events) {
  if (only_rnr(events)) {
    return "ran out of RNR retries (status 13)";
  }
  return only(events, of_kind({Kind::kCompletion})).empty() ? "timed out"
                                                            : "ran out of retries (status 12)";
}

// "14 ranks on 13 hosts", "n01", "rank 3"
std::string senders_of(const Events& events) {
  Names ranks;
  for (const Event* event : events) {
    ranks.insert(event->local.rank);
  }
  ranks.erase("");
  const Names hosts = hosts_of(events);
  if (hosts.empty()) {
    return ranks.size() > 1 ? count_of(ranks.size(), "rank") : "A process" + on_whom(events);
  }
  const std::string where = hosts.size() == 1 ? *hosts.begin() : count_of(hosts.size(), "host");
  return ranks.size() > hosts.size() ? count_of(ranks.size(), "rank") + " on " + where : where;
}

std::string peers_of(const Events& events) {
  Names hosts;
  Names others;
  for (const Event* event : events) {
    (event->peer.host.empty() ? others : hosts).insert(event->peer.name());
  }
  others.erase("");
  std::vector<std::string> parts;
  if (!hosts.empty()) {
    parts.push_back(name_hosts({hosts.begin(), hosts.end()}));
  }
  if (others.size() > kFewPairs) {
    parts.push_back(fmt::format("{} and {} more", *others.begin(), others.size() - 1));
  } else {
    parts.insert(parts.end(), others.begin(), others.end());
  }
  return fmt::format("{}", fmt::join(parts, ", "));
}

const char* how_to_name(const Endpoint& peer) {
  return peer.host.empty() && peer.lid != 0 ? " With --topology, explain names that host." : "";
}

Finding unanswered_finding(const Events& events) {
  return {.code = only_rnr(events) ? "receiver_not_ready" : "retry_exceeded",
          .severity = Severity::kCritical};
}

void accuse(Inquiry& inquiry, const Suspect& suspect) {
  const auto is_sender = [&](const Event& event) { return event.local.name() == suspect.name; };
  const Events sent = only(suspect.events, is_sender);
  const Events received = only(suspect.events, std::not_fn(is_sender));
  std::vector<const Endpoint*> ends;
  for (const Event* event : suspect.events) {
    ends.push_back(is_sender(*event) ? &event->local : &event->peer);
  }
  const Endpoint& end = *ends.front();
  const Event& first = *suspect.events.front();
  const std::string& other = (is_sender(first) ? first.peer : first.local).host;

  Finding finding = unanswered_finding(suspect.events);
  finding.subject = subject_of(ends);
  const bool rnr = only_rnr(suspect.events);
  if (suspect.senders.size() >= suspect.peers.size()) {
    finding.summary = fmt::format("{} {} sending to {}{}.", senders_of(received),
                                  failure_of(received), suspect.name,
                                  rnr            ? "; its adapter still acknowledges"
                                  : sent.empty() ? ""
                                                 : ", as it did sending to " + peers_of(sent));
    if (!hosts_of(received).empty()) {
      finding.evidence.push_back("The senders, which are victims, are" + on_whom(received));
    }
  } else {
    finding.summary = fmt::format(
        "{} {} sending to {} different peers ({}), so the fault is at its own end.",
        describe(finding.subject), failure_of(sent), suspect.peers.size(), peers_of(sent));
  }
  const std::string probe = probe_command(other, end);
  finding.action =
      (rnr ? fmt::format("Look for hung or starved processes on {}; the path to it works. Run {} "
                         "to see whether it receives again.",
                         suspect.name, probe)
           : fmt::format("Run {}. If that fails, check the link and adapter of {}; if it passes, "
                         "look for a process that died there.",
                         probe, suspect.name)) +
      how_to_name(end);

  if (!suspect.gave_up_on.empty()) {
    finding.alternatives.push_back({.kind = Subject::Kind::kHost, .host = suspect.gave_up_on});
  } else if (suspect.witnesses() < kConvicting || end.host.empty()) {
    // Two witnesses may share a bad switch, and an address cannot be drained.
    finding.alternatives.push_back(rnr || end.host.empty() ? job_subject()
                                                           : Subject{Subject::Kind::kFabric});
  }
  inquiry.conclude(suspect.events, std::move(finding), Reach::kHardware).hosts = {suspect.name};
}

enum class GidKind : std::uint8_t { kUnknown, kEmpty, kLinkLocal, kIpv4, kIpv6 };

GidKind kind_of_gid(const std::string& text) {
  const auto gid = parse_address(text);
  if (!gid) {
    return GidKind::kUnknown;
  }
  const std::string canonical = format_gid(*gid);
  if (canonical == "::") {
    return GidKind::kEmpty;
  }
  if (canonical.starts_with("fe80:")) {
    return GidKind::kLinkLocal;
  }
  return canonical.starts_with("::ffff:") ? GidKind::kIpv4 : GidKind::kIpv6;
}

bool gids_differ(const Event& event) {
  const GidKind own = kind_of_gid(event.local.gid);
  const GidKind peer = kind_of_gid(event.peer.gid);
  return event.roce && own != GidKind::kUnknown && peer != GidKind::kUnknown &&
         (own != peer || own == GidKind::kEmpty);
}

// Why the GIDs are suspect, or nothing.
std::string doubt_of_gids(const Inquiry& inquiry, const Events& errors) {
  const Event& first = *errors.front();
  if (gids_differ(first)) {
    return fmt::format("the two ends use different kinds of GID, {} and {}", first.local.gid,
                       first.peer.gid);
  }
  const Events changes = inquiry.open([&](const Event& event) {
    return event.kind == Kind::kGidChange && !precedes(first, event);
  });
  if (!changes.empty()) {
    return "the GID table had changed" + on_whom(changes);
  }
  if (first.roce && kind_of_gid(first.peer.gid) == GidKind::kLinkLocal) {
    return fmt::format("they use the link-local GID {}, which no router forwards", first.peer.gid);
  }
  return first.roce && first.first_transfer ? "it was the connection's first transfer" : "";
}

void blame_gids(Inquiry& inquiry, const Events& errors, const std::string& doubt) {
  const Event& first = *errors.front();
  const std::string peers = peers_of(errors);
  Finding finding{.code = "gid_mismatch",
                  .severity = Severity::kCritical,
                  .subject = job_subject(),
                  .summary = fmt::format("{} {} on RoCE{}, and {}: suspect the GID index before "
                                         "any cable.",
                                         senders_of(errors), failure_of(errors),
                                         peers.empty() ? "" : " sending to " + peers, doubt),
                  .action = fmt::format("{} Then run {}.", kGidFix,
                                        probe_command(first.local.host, first.peer))};
  if (!gids_differ(first) && !first.local.name().empty() && !first.peer.name().empty()) {
    finding.alternatives.push_back(
        {.kind = Subject::Kind::kPair, .hosts = {first.local.name(), first.peer.name()}});
  }
  const Events changes = inquiry.open(of_kind({Kind::kGidChange}));
  if (!changes.empty()) {
    finding.evidence.push_back(inquiry.cite(*changes.front()));
  }
  inquiry.dismiss(changes);
  inquiry.conclude(errors, std::move(finding), Reach::kJob);
}

void convict_nobody(Inquiry& inquiry, const Events& errors) {
  std::vector<Subject> pairs;
  Names seen;
  const Event* lead = errors.front();
  for (const Event* event : errors) {
    std::vector<std::string> ends = {event->local.name(), event->peer.name()};
    std::ranges::sort(ends);
    if (!ends[0].empty() && seen.insert(ends[0] + "\n" + ends[1]).second) {
      lead = pairs.empty() ? event : lead;
      pairs.push_back({.kind = Subject::Kind::kPair, .hosts = ends});
    }
  }

  Finding finding = unanswered_finding(errors);
  const std::string peers = peers_of(errors);
  const std::string what = fmt::format("{} {}{}", senders_of(errors), failure_of(errors),
                                       peers.empty() ? "" : " sending to " + peers);
  const bool rnr = only_rnr(errors);
  if (pairs.empty()) {
    finding.subject = job_subject();
    finding.summary = what + "; the log does not name both ends, so no host can be blamed.";
  } else if (pairs.size() <= kFewPairs || hosts_of(errors).size() == 1) {
    finding.subject = pairs.front();
    finding.alternatives.assign(pairs.begin() + 1,
                                pairs.begin() + std::min(pairs.size(), kFewPairs));
    finding.summary = what + (rnr ? "; the path works, but one sender's word convicts no host."
                                  : "; either end, the path or a dead process may be the cause.");
  } else {
    finding.subject = rnr ? job_subject() : Subject{Subject::Kind::kFabric};
    finding.summary = fmt::format("{}; the {} pairs have no host in common.", what, pairs.size());
  }
  if (hosts_of(errors).size() > 1) {
    finding.evidence.push_back("The senders are" + on_whom(errors));
  }
  const char* then = "If it passes, look for a process that died, or try it with --soak 10m.";
  if (rnr) {
    then = "If it passes, look for a process that hung or fell behind on the peer.";
  } else if (finding.subject.kind == Subject::Kind::kFabric) {
    then = "Look in `ibmedic report` for a switch or cable that the pairs share.";
  } else if (lead->roce) {
    then = "If the job failed at its start, check the GID index (`show_gids`) and the routes.";
  }
  finding.action = fmt::format("Run {}. {}{}", probe_command(lead->local.host, lead->peer), then,
                               how_to_name(lead->peer));
  inquiry.conclude(errors, std::move(finding), Reach::kJob);
}

bool accounts_for(const Verdict& cause, const Event& error) {
  if (cause.reach != Reach::kHardware && precedes(*cause.events.front(), error)) {
    return true;
  }
  if (cause.reach == Reach::kJob) {
    return false;
  }
  // A peer that has no name may be the cause's host.
  return cause.hosts.empty() || error.peer.host.empty() || cause.hosts.contains(error.peer.host) ||
         (cause.reach == Reach::kHardware && cause.hosts.contains(error.local.host));
}

// A program may survive an error such as a failed allocation, and then meet a real fault.
void mention_other_suspects(Verdict& cause) {
  const Names victims = hosts_of(cause.after_effects);
  for (const Suspect& suspect : find_suspects(only(cause.after_effects, is_unanswered))) {
    const Event& first = *suspect.events.front();
    if (suspect.senders.size() >= kConvicting && !cause.hosts.contains(suspect.name) &&
        !victims.contains(suspect.name)) {
      cause.finding.evidence.push_back(fmt::format(
          "If the job outlived this, suspect {}, which {} hosts could not reach: run {}",
          suspect.name, suspect.senders.size(), probe_command(first.local.host, first.peer)));
    }
  }
}

}  // namespace

void judge_transfers(Inquiry& inquiry) {
  const std::vector<Verdict*> causes = inquiry.causes();
  Names victims;
  for (Verdict* cause : causes) {
    inquiry.attribute(inquiry.open([&](const Event& event) {
      return is_unanswered(event) && accounts_for(*cause, event);
    }),
                      *cause);
    victims.merge(hosts_of(cause->after_effects));
    if (cause->reach != Reach::kHardware) {
      mention_other_suspects(*cause);
    }
  }
  const Events errors = inquiry.open(is_unanswered);
  if (errors.empty()) {
    return;
  }

  // Beside a known cause, only a second culprit that the errors convict is news.
  const bool explained = std::ranges::any_of(
      causes, [](const Verdict* cause) { return !cause->after_effects.empty(); });
  std::vector<Suspect> suspects = find_suspects(errors);
  std::erase_if(suspects, [&](const Suspect& suspect) {
    return explained && (suspect.witnesses() < kConvicting || victims.contains(suspect.name));
  });
  const bool convicted = !suspects.empty() && suspects.front().witnesses() >= kConvicting;
  const std::string doubt = only_rnr(errors) || explained ? "" : doubt_of_gids(inquiry, errors);
  const bool gid_changed = !inquiry.open(of_kind({Kind::kGidChange})).empty();
  if (!doubt.empty() && (!convicted || gid_changed || gids_differ(*errors.front()))) {
    blame_gids(inquiry, errors, doubt);
    return;
  }
  for (const Suspect& suspect : suspects) {
    accuse(inquiry, suspect);
  }
  if (suspects.empty() && !explained) {
    convict_nobody(inquiry, errors);
  }
}

}  // namespace ibmedic::joblog
