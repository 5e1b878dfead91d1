#include "lib/recording/recorder.hpp"

#include <algorithm>
#include <cmath>

#include <iterator>
#include <span>

namespace ibmedic::recording {
namespace {

// A probe that passes matters for so long after one has failed.
constexpr Duration kAfterFailure = 3min;
constexpr Duration kLongestGap = 4s;

std::size_t bytes_of(const TallyBatch& batch) {
  return sizeof batch + (batch.tallies.size() * sizeof(Tally));
}

std::size_t bytes_of(const Presence& presence) {
  return sizeof presence + (presence.beat.progress.size() * sizeof(PortProgress));
}

std::size_t bytes_of(const News& news) {
  std::size_t bytes = sizeof news + (news.beat.outcomes.size() * 3 * sizeof(Outcome)) +
                      (news.beat.reached.size() * 2 * sizeof(Epoch)) +
                      (news.beat.congestion.size() * sizeof(PortCongestion));
  for (const TallyBatch& batch : news.beat.batches) {
    bytes += bytes_of(batch);
  }
  return bytes;
}

std::size_t bytes_of(const Step& step) {
  std::size_t bytes = sizeof step + (step.arcs.size() * sizeof(Step::Arc));
  for (const Finding& finding : step.findings) {
    bytes += (3 * sizeof finding) +
             ((finding.crossing_hosts.size() + finding.cut_off_hosts.size()) * sizeof(std::string));
  }
  return bytes;
}

// With the rest of the sweep that it keeps alive.
std::size_t bytes_of(const paths::PathModel& model) {
  std::size_t bytes = 1000 * model.topology().links.size();
  for (const fabric::SubnetRoutes& subnet : model.routes()) {
    for (const std::vector<std::uint8_t>& table : subnet.routes->tables) {
      bytes += table.size();
    }
  }
  return bytes;
}

bool says_the_same(const Heartbeat& one, const Heartbeat& other) {
  const auto state = [](const PortProgress& port) {
    return std::tie(port.port, port.load, port.timestamps);
  };
  return std::tie(one.instance, one.status, one.leaving, one.knows_used_ports) ==
             std::tie(other.instance, other.status, other.leaving, other.knows_used_ports) &&
         std::chrono::abs(one.attentive_since - other.attentive_since) < 1s &&
         std::ranges::equal(one.progress, other.progress, {}, state, state);
}

// Whether a batch goes on as a sum has: with the same peers, as often and as quick.
bool continues(const TallyBatch& sum, const TallyBatch& next) {
  const double length = to_seconds(sum.last - sum.first);
  if (length < 5 || std::chrono::abs(next.first - sum.last) > 1s) {
    return false;
  }
  const double scale = to_seconds(next.last - next.first) / length;
  std::size_t matched = 0;
  for (const Tally& before : sum.tallies) {
    const auto found = std::ranges::find_if(next.tallies, [&](const Tally& one) {
      return one.peer == before.peer && one.flow == before.flow;
    });
    const Tally now = found == next.tallies.end() ? Tally() : *found;
    matched += found == next.tallies.end() ? 0 : 1;
    const auto [quicker, slower] = std::minmax(before.min_rtt_us, now.min_rtt_us);
    if (std::abs(now.sent - (scale * before.sent)) > 3 + (scale * before.sent / 2) ||
        (now.sent > 0 && slower > kLeastDelayUs && slower > 2 * quicker)) {
      return false;
    }
  }
  return matched == next.tallies.size();
}

bool is_notable(const fabric::DirectionErrors& errors) {
  return !errors.known || errors.waits() || errors.sending >= 0.8F ||
         errors.damaged + errors.discarded + errors.retrained + errors.bit_errors > 0;
}

std::vector<Rates> rates_of(const diagnosis::Evidence& evidence,
                            const diagnosis::HostRecord& record) {
  std::vector<Rates> all;
  for (const auto& [key, id] : record.ports) {
    const diagnosis::PortRecord& port = evidence.port(id);
    Rates& rates = all.emplace_back(port.epoch, port.usual_gbps);
    for (const diagnosis::Transfer& transfer : port.transfers) {
      rates.transfers.push_back({evidence.port(transfer.peer).epoch, transfer.gbps});
    }
  }
  return all;
}

std::vector<FlowTrace> traces_of(const diagnosis::Evidence& evidence,
                                 const diagnosis::HostRecord& record) {
  std::vector<FlowTrace> traces;
  for (const auto& [key, id] : record.ports) {
    for (const diagnosis::FlowPath& path : evidence.port(id).paths.all()) {
      FlowTrace& trace =
          traces.emplace_back(evidence.port(id).epoch, evidence.port(path.peer).epoch, path.flow,
                              path.exact, path.since);
      for (const diagnosis::HopId hop : path.hops()) {
        trace.hops.push_back(evidence.hop_addresses()[hop]);
      }
    }
  }
  return traces;
}

// The probes that passed lately, which tell whose fault a failure is.
void add_successes(const diagnosis::Evidence& evidence, std::map<std::string, Host>& hosts) {
  for (const auto& [run, success] : evidence.successes()) {
    const auto [from, to, probe] = run;
    if (const diagnosis::PortRecord* port = evidence.find_port(from)) {
      hosts[port->host->status->name].news.push_back(
          {{.outcomes = {{probe, Result::kOk, from, to, success.ended, success.ended,
                          success.size}}},
           success.ended});
    }
  }
}

}  // namespace

void Recorder::note_presence(Open& host, const Heartbeat& beat, const std::string& address,
                             Instant arrived) {
  if (!host.presence.empty()) {
    Presence& last = host.presence.back();
    if (arrived - last.last <= kLongestGap && last.address == address &&
        says_the_same(last.beat, beat)) {
      last.last = arrived;
      return;
    }
  }
  host.presence.push_back({{.host = beat.host,
                            .instance = beat.instance,
                            .status = beat.status,
                            .attentive_since = beat.attentive_since,
                            .progress = beat.progress,
                            .knows_used_ports = beat.knows_used_ports,
                            .leaving = beat.leaving},
                           address,
                           arrived,
                           arrived});
  bytes_ += bytes_of(host.presence.back());
}

void Recorder::add_clean(Open& host, const TallyBatch& batch) {
  auto growing = std::ranges::find(host.growing, batch.port, &std::pair<Epoch, std::size_t>::first);
  if (growing != host.growing.end() && continues(host.clean[growing->second], batch)) {
    TallyBatch& sum = host.clean[growing->second];
    sum.last = batch.last;
    for (const Tally& tally : batch.tallies) {
      sum.add(tally);
    }
    return;
  }
  growing = growing == host.growing.end() ? host.growing.emplace(growing, batch.port, 0) : growing;
  growing->second = host.clean.size();
  bytes_ += bytes_of(host.clean.emplace_back(batch));
}

void Recorder::take(const Heartbeat& beat, const std::string& address, Instant arrived) {
  Open& host = hosts_[beat.host];
  note_presence(host, beat, address, arrived);
  Heartbeat news{.reached = beat.reached};
  for (const TallyBatch& batch : beat.batches) {
    if (batch.clean()) {
      add_clean(host, batch);
    } else {
      news.batches.push_back(batch);
      std::erase_if(host.growing, [&](const auto& port) { return port.first == batch.port; });
    }
  }
  for (const Outcome& outcome : beat.outcomes) {
    if (outcome.failed()) {
      failed_[outcome.from] = failed_[outcome.to] = arrived;
    }
    if (failed_.contains(outcome.from) || failed_.contains(outcome.to)) {
      news.outcomes.push_back(outcome);
    }
  }
  std::ranges::copy_if(beat.congestion, std::back_inserter(news.congestion),
                       &PortCongestion::is_notable);
  if (news.batches.size() + news.outcomes.size() + news.reached.size() + news.congestion.size() >
      0) {
    bytes_ += bytes_of(host.news.emplace_back(std::move(news), arrived));
  }
}

void Recorder::take_knock(const std::string& host, bool answered, Instant when) {
  std::vector<Knocks>& knocks = hosts_[host].knocks;
  if (knocks.empty() || knocks.back().answered != answered || when - knocks.back().last > 10s) {
    knocks.push_back({when, when, answered});
  }
  knocks.back().last = when;
}

void Recorder::take(const diagnosis::FabricState& fabric, bool paused, Instant now) {
  if (models_.empty() || models_.rbegin()->second != fabric.model) {
    models_[models_.empty() ? 0 : models_.rbegin()->first + 1] = fabric.model;
    drop_older_models();
  }
  Step step{.time = now,
            .model = models_.rbegin()->first,
            .findings = fabric.findings,
            .seconds = fabric.errors.links.empty() ? 0 : std::max(fabric.errors.seconds, 1e-3),
            .routes_changed_at = fabric.routes_changed_at,
            .stale = fabric.stale,
            .fresh = fabric.fresh,
            .swept = fabric.swept,
            .paused = paused};
  for (paths::ArcId arc = 0; arc < 2 * fabric.errors.links.size(); ++arc) {
    if (const auto& errors = fabric.errors.links[paths::link_of(arc)].at(arc % 2);
        is_notable(errors)) {
      step.arcs.push_back({arc, errors});
    }
  }
  bytes_ += bytes_of(steps_.emplace_back(std::move(step)));
}

void Recorder::take_forgotten(std::set<std::string> parts, Instant now) {
  if (!steps_.empty() && !parts.empty()) {
    Step step = steps_.back();
    step.time = now;
    step.forgotten = std::move(parts);
    bytes_ += bytes_of(steps_.emplace_back(std::move(step)));
  }
}

// On a large fabric each host that boots makes another. The steps of one that has to go take the
// next, without their counters, whose links have other numbers there.
void Recorder::drop_older_models() {
  while (models_.size() > 1 &&
         (models_.size() - 1) * bytes_of(*models_.begin()->second) > most_bytes_ / 2) {
    const std::uint32_t dropped = models_.extract(models_.begin()).key();
    for (Step& step : steps_) {
      if (step.model == dropped) {
        step.model = models_.begin()->first;
        step.seconds = 0;
        step.arcs = {};
      }
    }
  }
}

void Recorder::drop_before(Instant start) {
  start_ = std::max(start_, start);
  bytes_ = 0;
  const auto keep = [&](auto& items, const auto& is_old) {
    std::erase_if(items, is_old);
    if (items.capacity() > 2 * items.size()) {
      items.shrink_to_fit();
    }
    for (const auto& item : items) {
      bytes_ += bytes_of(item);
    }
  };
  for (auto& [name, host] : hosts_) {
    const auto is_over = [&](const auto& span) { return span.last < start_; };
    // A sum that is still growing keeps its place among those that stay.
    std::erase_if(host.growing, [&](const auto& port) { return is_over(host.clean[port.second]); });
    for (auto& [port, place] : host.growing) {
      place -= std::ranges::count_if(std::span(host.clean).first(place), is_over);
    }
    keep(host.presence, is_over);
    keep(host.clean, is_over);
    keep(host.news, [&](const News& news) { return news.arrived < start_; });
    std::erase_if(host.knocks, is_over);
  }
  std::erase_if(hosts_, [](const auto& host) {
    return host.second.presence.empty() && host.second.knocks.empty();
  });
  while (steps_.size() > 1 && steps_[1].time <= start_) {
    steps_.pop_front();
  }
  for (const Step& step : steps_) {
    bytes_ += bytes_of(step);
  }
  if (!steps_.empty()) {
    models_.erase(models_.begin(), models_.find(steps_.front().model));
  }
}

void Recorder::expire(Instant now) {
  if (now - expired_ < 30s && (bytes_ <= most_bytes_ || now - expired_ < 1s)) {
    return;
  }
  expired_ = now;
  std::erase_if(failed_, [&](const auto& port) { return now - port.second > kAfterFailure; });
  drop_before(now - kLength);
  while (bytes_ > most_bytes_ * 9 / 10 && now - start_ > 10s) {
    drop_before(start_ + ((now - start_) / 4));
  }
}

Recording Recorder::finish(const diagnosis::Pipeline& pipeline, Instant now) const {
  const diagnosis::Settings& settings = pipeline.settings();
  Recording recording{{.start = std::max(start_, now - kLength),
                       .end = now,
                       .expected_hosts = settings.expected_hosts,
                       .clear_after_ms = static_cast<std::uint32_t>(
                           std::min<std::int64_t>(settings.clear_after / 1ms, UINT32_MAX)),
                       .routed = settings.routed,
                       .fabrics = settings.fabrics,
                       .joins = pipeline.reach().joins()}};
  for (const auto& [code, severity] : settings.severity) {
    recording.head.severity[code] = static_cast<std::uint8_t>(severity);
  }
  for (const auto& [number, model] : models_) {
    recording.models.push_back(model);
  }
  for (const Step& step : steps_) {
    recording.steps.emplace_back(step).model -= models_.begin()->first;
  }
  const diagnosis::Evidence& evidence = pipeline.evidence();
  std::map<std::string, Host> hosts;
  for (const auto& [name, record] : evidence.hosts()) {
    const auto recorded = hosts_.find(name);
    Host& host = hosts[name] = recorded == hosts_.end() ? Host() : Host(recorded->second);
    host.saved = static_cast<const diagnosis::SavedHost&>(record);
    host.rates = rates_of(evidence, record);
    host.traces = traces_of(evidence, record);
  }
  if (!evidence.failures().empty()) {
    add_successes(evidence, hosts);
  }
  for (auto& [name, host] : hosts) {
    std::ranges::sort(host.news, {}, &News::arrived);
    recording.hosts.push_back(std::move(host));
  }
  return recording;
}

}  // namespace ibmedic::recording
