#include "daemon/collector/controls.hpp"

#include <fmt/format.h>
#include <spdlog/spdlog.h>

#include <algorithm>

#include "lib/base/error.hpp"
#include "lib/base/hostlist.hpp"
#include "lib/base/text.hpp"

namespace ibmedic::collector {
namespace {

constexpr std::size_t kMostSilences = 20'000;
constexpr std::size_t kLongestReason = 500;
constexpr Duration kLongestSilence = 24h * 366;
constexpr Duration kLongestPause = 24h * 7;

// A silence on a mistyped name would be found out only when the alarm goes off.
std::set<std::string> known_names(const RoundResult& result) {
  std::set<std::string> names;
  for (const auto& [host, view] : result.hosts) {
    names.insert(host);
  }
  for (const fabric::Node& node : result.fabric->topology->nodes) {
    names.insert({node.name, node.host, format_guid(node.guid)});
  }
  for (const Finding& finding : result.report.findings) {
    const Subject& subject = finding.subject;
    names.insert({subject.host, subject.name, format_guid(subject.guid)});
    for (const LinkEnd& end : subject.ends) {
      names.insert({end.name, format_guid(end.guid)});
    }
  }
  names.erase("");
  return names;
}

protocol::Done logged(const std::string& line) {
  spdlog::info("{}", printable(line));
  return {{line}};
}

}  // namespace

protocol::ControlState merge(const protocol::ControlState& saved, protocol::ControlState fresh) {
  std::set<std::pair<std::string, int>> renewed;
  for (const Silence& silence : fresh.silences) {
    renewed.emplace(silence.name, silence.port);
  }
  std::ranges::copy_if(saved.silences, std::back_inserter(fresh.silences),
                       [&](const Silence& old) { return !renewed.contains({old.name, old.port}); });
  fresh.drained.insert(saved.drained.begin(), saved.drained.end());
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
  const std::set<std::string> names(request.names.begin(), request.names.end());
  const std::string what =
      describe(LinkEnd{.name = name_hosts(request.names), .port = request.port});
  std::vector<Silence> silences = state_.silences;
  std::erase_if(silences, [now](const Silence& old) { return old.until <= now; });
  const std::size_t replaced = std::erase_if(silences, [&](const Silence& old) {
    return old.port == request.port && names.contains(old.name);
  });
  if (request.seconds == 0) {
    if (replaced == 0) {
      throw Error(fmt::format("{} is not silenced", printable(what)));
    }
    state_.silences = std::move(silences);
    return logged(fmt::format("The silence on {} has ended.", what));
  }
  if (request.seconds * 1s > kLongestSilence || request.reason.size() > kLongestReason ||
      silences.size() + names.size() > kMostSilences) {
    throw Error(fmt::format("the limits are a year, a reason of {} bytes, and {} silences",
                            kLongestReason, kMostSilences));
  }
  const std::set<std::string> known = known_names(result);
  std::vector<std::string> unknown;
  std::ranges::set_difference(names, known, std::back_inserter(unknown));
  if (unknown.size() == names.size()) {
    throw Error(fmt::format("the collector knows no host or switch called {}",
                            printable(name_hosts(request.names))));
  }
  for (const std::string& name : names) {
    silences.push_back(
        {name, request.port, now + request.seconds, request.reason, request.allow_jobs});
  }
  state_.silences = std::move(silences);
  protocol::Done done = logged(fmt::format("Silenced {} for {}: {}", what,
                                           format_duration(request.seconds * 1s), request.reason));
  if (!unknown.empty()) {
    done.lines.push_back(
        fmt::format("Of these, the collector does not know {}.", name_hosts(unknown)));
  }
  return done;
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
  }
  return {};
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
}

std::size_t Controls::drain_cap(const RoundResult& result) const {
  return cap_.among(result.report.coverage->hosts);
}

void Controls::add_orders(const std::string& host, protocol::Ack& ack) const {
  const UnixTime now = unix_now();
  std::ranges::copy_if(state_.silences, std::back_inserter(ack.silences), [&](const Silence& one) {
    const auto covers = [&](const Finding& finding) { return one.covers(finding); };
    return one.until > now && (one.name == host || std::ranges::any_of(ack.findings, covers));
  });
  if (state_.paused_until > now) {
    ack.paused_until = Clock::now() + (state_.paused_until - now) * 1s;
  }
  ack.drained = state_.drained.contains(host);
  ack.observe_only = observe_only_;
}

}  // namespace ibmedic::collector
