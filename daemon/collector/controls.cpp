#include "daemon/collector/controls.hpp"

#include <fmt/format.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <map>
#include <tuple>

#include "daemon/collector/planned_work.hpp"
#include "daemon/query/resolve.hpp"
#include "lib/base/error.hpp"
#include "lib/base/hostlist.hpp"
#include "lib/base/text.hpp"
#include "lib/report/symptom.hpp"

namespace ibmedic::collector {
namespace {

constexpr std::size_t kMostSilences = 20'000;
constexpr std::size_t kLongestReason = 500;
constexpr Duration kLongestSilence = 24h * 366;
constexpr UnixTime kDay = 24 * 3600;
constexpr Duration kLongestPause = 24h * 7;

std::string describe_parts(const std::vector<LinkEnd>& parts) {
  std::map<std::pair<std::string, int>, std::vector<std::string>> names;  // by device and port
  for (const LinkEnd& part : parts) {
    names[{part.device, part.port}].push_back(part.name);
  }
  std::vector<std::string> texts;
  texts.reserve(names.size());
  for (const auto& [port, own] : names) {
    texts.push_back(Silence{.name = name_hosts(own), .port = port.second, .device = port.first}
                        .describe_part());
  }
  return fmt::format("{}", fmt::join(texts, ", "));
}

// A pass of `verify` on the part or its whole host, or a new cable.
bool ends_hold(const Finding& finding, const protocol::DrainRecord& drain) {
  const bool on_it = part_id(finding.subject) == drain.part;
  return finding.since >= drain.time &&
         (finding.code == "verified" ? on_it || finding.subject.kind == Subject::Kind::kHost
                                     : finding.code == "cable_replaced" && on_it);
}

protocol::Done logged(const std::string& line) {
  spdlog::info("{}", printable(line));
  return {{line}};
}

}  // namespace

protocol::ControlState merge(const protocol::ControlState& saved, protocol::ControlState fresh) {
  std::set<std::string> renewed;
  for (const Silence& silence : fresh.silences) {
    renewed.insert(silence.describe_part());
  }
  std::ranges::copy_if(saved.silences, std::back_inserter(fresh.silences),
                       [&](const Silence& old) { return !renewed.contains(old.describe_part()); });
  fresh.drained.insert(saved.drained.begin(), saved.drained.end());
  fresh.drains.insert(fresh.drains.begin(), saved.drains.begin(), saved.drains.end());
  fresh.awaited.insert(saved.awaited.begin(), saved.awaited.end());
  fresh.off_before.insert(saved.off_before.begin(), saved.off_before.end());
  if (fresh.paused_until == 0) {
    fresh.paused_until = saved.paused_until;
    fresh.pause_reason = saved.pause_reason;
  }
  return fresh;
}

void Controls::restore(const RoundResult& result) {
  if (result.saved_controls && !std::exchange(restored_, true)) {
    state_ = merge(*result.saved_controls, std::move(state_));
  }
}

protocol::Done Controls::take(const protocol::SilenceRequest& request, const RoundResult& result) {
  const UnixTime now = unix_now();
  const fabric::Topology& topology = *result.fabric->topology;
  auto [parts, unknown] = query::name_parts(result, request.names, request.port);
  const bool knows_any = unknown.size() < parts.size();
  std::set<std::string> names;
  for (const LinkEnd& part : parts) {
    names.insert(part.name);
  }
  const std::vector<std::string> leaves =
      request.with_leaves ? leaves_of(topology, names) : std::vector<std::string>();
  for (const std::string& leaf : leaves) {
    parts.resize(parts.size() + (names.contains(leaf) ? 0 : 1), {.name = leaf});
  }
  // An earlier silence may have a switch by its GUID, or a host's port with no device.
  std::set<std::tuple<std::string, std::string, int>> spellings;
  for (const LinkEnd& part : parts) {
    spellings.insert({{part.name, part.device, part.port},
                      {part.guid == 0 ? part.name : format_guid(part.guid), "", part.port}});
  }
  const bool is_all = names.contains(std::string(Silence::kAll));
  const std::string what = describe_parts(parts);
  const UnixTime from = std::max(request.from, now);
  const UnixTime until = from + request.seconds;
  const auto is_replaced = [&](const Silence& old) {
    return spellings.contains({old.name, old.device, old.port}) && old.until > now &&
           (request.seconds == 0 || (old.from < until && from < old.until));
  };
  if (request.seconds == 0) {
    if (std::ranges::none_of(state_.silences, is_replaced)) {
      throw Error(fmt::format("{} is not silenced", printable(what)));
    }
    for (Silence& silence : state_.silences) {
      silence.until = is_replaced(silence) ? now : silence.until;
    }
    follow(result);
    return logged(fmt::format("The silence on {} has ended.", what));
  }
  if ((until - now) * 1s > kLongestSilence ||
      std::max(request.reason.size(), request.by.size()) > kLongestReason ||
      state_.silences.size() - std::ranges::count_if(state_.silences, is_replaced) + parts.size() >
          kMostSilences) {
    throw Error(fmt::format("the limits are a year, a reason of {} bytes, and {} silences",
                            kLongestReason, kMostSilences));
  }
  // A silence on a mistyped name would be found out only when the alarm goes off.
  if (!knows_any) {
    throw Error(fmt::format("the collector knows no host or switch called {}",
                            printable(name_hosts(request.names))));
  }
  std::erase_if(state_.silences, is_replaced);
  for (const LinkEnd& part : parts) {
    state_.silences.push_back({part.name, part.port, until, request.reason, request.allow_jobs,
                               from > now ? from : 0, request.by, part.device});
  }
  protocol::Done done =
      logged(fmt::format("Silenced {} for {}{}: {}", what, format_duration(request.seconds * 1s),
                         from > now ? " from " + format_time(from) : "", request.reason));
  if (!unknown.empty()) {
    done.lines.push_back(
        fmt::format("Of these, the collector does not know {}.", name_hosts(unknown)));
  }
  if (request.with_leaves && leaves.empty()) {
    done.lines.emplace_back("No leaf is known to have only these hosts.");
  }
  std::ranges::move(describe_cut_off(topology, parts), std::back_inserter(done.lines));
  if (is_all) {
    note_hosts_off(result);
  }
  return done;
}

// Those that were off anyway, as to save power, are not awaited afterwards.
void Controls::note_hosts_off(const RoundResult& result) {
  state_.off_before.clear();
  for (const auto& [host, view] : result.hosts) {
    if (view.presence == Presence::kDeparted && !state_.awaited.contains(host)) {
      state_.off_before.insert(host);
    }
  }
}

bool Controls::follow(const RoundResult& result) {
  const UnixTime now = unix_now();
  const auto is_off = [&](const std::string& host) {
    const auto view = result.hosts.find(host);
    return view != result.hosts.end() && view->second.presence == Presence::kDeparted;
  };
  if (!restored_) {
    return false;
  }
  std::size_t changes = std::erase_if(state_.silences, [&](const Silence& silence) {
    const bool has_ended =
        silence.until <= now && silence.from < silence.until && silence.port == 0;
    if (has_ended && silence.name == Silence::kAll) {
      for (const auto& [host, view] : result.hosts) {
        if (is_off(host) && !state_.off_before.contains(host)) {
          state_.awaited.try_emplace(host, silence.until);
        }
      }
    } else if (has_ended && is_off(silence.name)) {
      state_.awaited.try_emplace(silence.name, silence.until);
    }
    return silence.until <= now;
  });
  changes += std::erase_if(state_.awaited, [&](const auto& host) { return !is_off(host.first); });
  changes +=
      std::erase_if(state_.off_before, [&](const std::string& host) { return !is_off(host); });
  changes += std::erase_if(state_.drains, [&](const protocol::DrainRecord& drain) {
    const auto own = result.findings.find(drain.host);
    return (!drain.holds && now - drain.time > kDay) ||
           (own != result.findings.end() &&
            std::ranges::any_of(own->second,
                                [&](const Finding& one) { return ends_hold(one, drain); }));
  });
  return changes > 0;
}

protocol::Done Controls::take(const protocol::PauseRequest& request) {
  if (request.seconds * 1s > kLongestPause || request.reason.size() > kLongestReason) {
    throw Error(
        fmt::format("a pause lasts at most a week, with a reason of {} bytes", kLongestReason));
  }
  state_.pause_reason = request.seconds == 0 ? "" : request.reason;
  state_.paused_until = request.seconds == 0 ? 0 : unix_now() + request.seconds;
  return logged(request.seconds == 0 ? "Probing resumes."
                                     : fmt::format("Probing stops within 2 s, for {}.",
                                                   format_duration(request.seconds * 1s)));
}

protocol::Done Controls::take(const protocol::DrainRequest& request, const RoundResult& result) {
  if (request.reason.empty()) {
    release(request.host);
    return {};
  }
  if (const std::string why = request.granted ? "" : why_not_drain(request.host, result);
      !why.empty()) {
    spdlog::warn("{} would be drained, but for {}: {}", printable(request.host), why,
                 printable(request.reason));
    return {{why}};
  }
  if (state_.drained.insert(request.host).second) {
    spdlog::warn("{} is to be drained: {}", printable(request.host), printable(request.reason));
    note_drain(request, result);
  }
  // The answer to a request for a place has a line only to refuse it.
  return request.granted && is_held(request.host) ? protocol::Done{{"held"}} : protocol::Done();
}

// Only a fault of its own counts, not one that cut it off. With no finding here, its own check has
// found it, and the code stands for the part.
void Controls::note_drain(const protocol::DrainRequest& request, const RoundResult& result) {
  std::set<std::string> parts;
  bool is_victim = false;
  if (const auto own = result.findings.find(request.host); own != result.findings.end()) {
    for (const Finding& finding : own->second) {
      is_victim =
          is_victim || (!finding.cut_off_hosts.empty() && finding.severity == Severity::kCritical);
      if (convicted_host(finding) == request.host) {
        parts.insert(part_id(finding.subject));
      }
    }
  }
  if (parts.empty() && !is_victim) {
    parts.insert(request.reason.substr(0, std::min<std::size_t>(request.reason.find(':'), 40)));
  }
  for (const std::string& part : parts) {
    const bool again = std::erase_if(state_.drains, [&](const protocol::DrainRecord& old) {
                         return old.host == request.host && old.part == part;
                       }) > 0;
    state_.drains.push_back({request.host, part, unix_now(), again});
  }
}

bool Controls::is_held(const std::string& host) const {
  return std::ranges::any_of(state_.drains, [&](const protocol::DrainRecord& drain) {
    return drain.holds && drain.host == host;
  });
}

std::string Controls::why_not_drain(const std::string& host, const RoundResult& result) {
  if (observe_only_) {
    return "observe_only";
  }
  if (result.state_locked) {
    return "the collector's locked database, whose silences and drains are unread";
  }
  std::string refusal = cap_.refusal(state_.drained.size() - state_.drained.count(host),
                                     result.report.coverage->hosts);
  drains_refused_ += refusal.empty() ? 0 : 1;
  return refusal;
}

void Controls::release(const std::string& host) {
  if (state_.drained.erase(host) > 0) {
    spdlog::info("{} no longer counts as drained", printable(host));
  }
  // An operator has resumed it by hand.
  for (protocol::DrainRecord& drain : state_.drains) {
    drain.holds = drain.holds && drain.host != host;
  }
}

std::size_t Controls::drain_cap(const RoundResult& result) const {
  return cap_.among(result.report.coverage->hosts);
}

void Controls::add_orders(const std::string& host, protocol::Ack& ack) const {
  const UnixTime now = unix_now();
  std::ranges::copy_if(state_.silences, std::back_inserter(ack.silences), [&](const Silence& one) {
    const auto covers = [&](const Finding& finding) { return one.covers(finding); };
    return one.holds_at(now) && (one.name == host || one.name == Silence::kAll ||
                                 std::ranges::any_of(ack.findings, covers));
  });
  if (state_.paused_until > now) {
    ack.paused_until = Clock::now() + (state_.paused_until - now) * 1s;
  }
  ack.drained = state_.drained.contains(host);
  ack.observe_only = observe_only_;
  ack.awaits_proof = is_held(host);
}

}  // namespace ibmedic::collector
