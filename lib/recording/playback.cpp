#include "lib/recording/playback.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <deque>
#include <iterator>

#include "lib/base/error.hpp"
#include "lib/diagnosis/pace.hpp"
#include "lib/diagnosis/pipeline.hpp"

namespace ibmedic::recording {
namespace {

constexpr Duration kBeatEvery = 2s;
constexpr Duration kKnockEvery = 3s;
constexpr Duration kTraceEvery = 15s;

// Cuts a port's sums of clean pings into batches again.
class CleanPings {
 public:
  void add(const TallyBatch& sum, Instant start) {
    sums_.push_back(&sum);
    listed_ = start - kCleanBatch;
  }

  void list_until(Instant until, std::vector<TallyBatch>& batches) {
    while (!sums_.empty()) {
      const TallyBatch& sum = *sums_.front();
      const Instant first = std::min(std::max(sum.first, listed_), sum.last);
      const Instant last = sum.last - first < kCleanBatch * 3 / 2 ? sum.last : first + kCleanBatch;
      if (last > until) {
        return;
      }
      batches.push_back(slice(sum, first, last));
      listed_ = last;
      previous_ = &sum;
      if (last == sum.last) {
        sums_.pop_front();
      }
    }
  }

  void note_unclean(const TallyBatch& batch) {
    listed_ = std::max(listed_, batch.last);
    previous_ = nullptr;
  }

  // Since the last batch, at the pace of the sum that is under way or has just ended.
  [[nodiscard]] std::uint32_t answered_until(Instant until) const {
    const TallyBatch* sum =
        !sums_.empty() && sums_.front()->first < until ? sums_.front() : previous_;
    if (sum == nullptr || sum->last <= sum->first || until <= listed_) {
      return 0;
    }
    double sent = 0;
    for (const Tally& tally : sum->tallies) {
      sent += tally.sent;
    }
    const Duration span = std::min(until - std::max(listed_, sum->first), kCleanBatch);
    return static_cast<std::uint32_t>(
        std::clamp(sent * to_seconds(span) / to_seconds(sum->last - sum->first), 0.0, 1e9));
  }

 private:
  static TallyBatch slice(const TallyBatch& sum, Instant first, Instant last) {
    const auto share = [&](std::uint32_t count) -> std::uint32_t {
      const auto until = [&](Instant time) {
        return std::llround(count * to_seconds(time - sum.first) /
                            to_seconds(sum.last - sum.first));
      };
      return sum.last <= sum.first ? count : until(last) - until(first);
    };
    TallyBatch batch{sum.port, first, last};
    for (const Tally& tally : sum.tallies) {
      if (const std::uint32_t sent = share(tally.sent); sent > 0) {
        batch.tallies.push_back({.peer = tally.peer,
                                 .sent = sent,
                                 .sent_large = std::min(share(tally.sent_large), sent),
                                 .min_rtt_us = tally.min_rtt_us,
                                 .flow = tally.flow});
      }
    }
    return batch;
  }

  std::deque<const TallyBatch*> sums_;
  const TallyBatch* previous_ = nullptr;
  Instant listed_;
};

// Sends a host's heartbeats again.
class Agent {
 public:
  Agent(const Host& host, Instant start) : host_(host), due_(start) {
    for (const TallyBatch& sum : host.clean) {
      ports_[sum.port].add(sum, start);
    }
  }

  void play_until(Instant now, diagnosis::Evidence& evidence) {
    while (presence_ < host_.presence.size()) {
      const Presence& presence = host_.presence[presence_];
      const Instant news = news_ < host_.news.size() ? host_.news[news_].arrived : Instant::max();
      const Instant time = std::min(std::max(presence.first, std::min(due_, news)), presence.last);
      if (time > now) {
        break;
      }
      evidence.take(beat_at(presence, time), presence.address, time);
      due_ = time == presence.last ? time : time + kBeatEvery;
      presence_ += time == presence.last ? 1 : 0;
    }
    for (const Knocks& knocks : host_.knocks) {
      if (knocks.first <= now && knocked_ < knocks.last &&
          (now >= knocks.last || now - knocked_ >= kKnockEvery)) {
        knocked_ = std::min(now, knocks.last);
        evidence.take_knock(host_.saved.status->name, knocks.answered, knocked_);
      }
    }
  }

  void set_rates(diagnosis::Evidence& evidence) const {
    for (const Rates& rates : host_.rates) {
      std::vector<diagnosis::Transfer> transfers;
      for (const Rates::Transfer& transfer : rates.transfers) {
        if (const diagnosis::PortRecord* peer = evidence.find_port(transfer.peer)) {
          transfers.push_back({peer->id, transfer.gbps});
        }
      }
      if (const diagnosis::PortRecord* port = evidence.find_port(rates.port)) {
        evidence.set_rates(port->id, rates.usual_gbps, std::move(transfers));
      }
    }
  }

 private:
  Heartbeat beat_at(const Presence& presence, Instant time) {
    Heartbeat beat = presence.beat;
    beat.counted_until = time - kLossDeadline;
    const auto append = [](const auto& from, auto& to) {
      to.insert(to.end(), from.begin(), from.end());
    };
    for (; news_ < host_.news.size() && host_.news[news_].arrived <= time; ++news_) {
      const Heartbeat& news = host_.news[news_].beat;
      for (const TallyBatch& batch : news.batches) {
        ports_[batch.port].list_until(batch.first, beat.batches);
        ports_[batch.port].note_unclean(batch);
        beat.batches.push_back(batch);
      }
      append(news.outcomes, beat.outcomes);
      append(news.reached, beat.reached);
      append(news.congestion, beat.congestion);
    }
    for (const FlowTrace& trace :
         time >= traces_due_ ? host_.traces : std::span<const FlowTrace>()) {
      if (trace.time <= time) {
        beat.traces.emplace_back(trace).time = time;
      }
    }
    traces_due_ = time >= traces_due_ ? time + kTraceEvery : traces_due_;
    for (auto& [epoch, pings] : ports_) {
      pings.list_until(beat.counted_until, beat.batches);
    }
    for (PortProgress& progress : beat.progress) {
      progress.answered = ports_[progress.port].answered_until(beat.counted_until);
    }
    return beat;
  }

  const Host& host_;
  std::map<Epoch, CleanPings> ports_;
  std::size_t presence_ = 0;
  std::size_t news_ = 0;
  Instant due_;
  Instant knocked_;
  Instant traces_due_;
};

void require_sound(const Recording& recording) {
  const Head& head = recording.head;
  bool sound = head.start <= head.end && head.end - head.start <= kLength + 1s;
  for (const Step& step : recording.steps) {
    sound = sound && step.model < recording.models.size() &&
            std::ranges::all_of(
                step.arcs,
                [&](const Step::Arc& arc) {
                  return arc.id < recording.models[step.model]->arc_count();
                });
  }
  for (const Host& host : recording.hosts) {
    sound = sound && host.saved.status && std::ranges::is_sorted(host.news, {}, &News::arrived) &&
            std::ranges::all_of(host.presence, [&](const Presence& presence) {
              return presence.beat.status && presence.beat.status->name == presence.beat.host &&
                     presence.beat.instance != 0;
            });
  }
  if (!sound) {
    throw Error("its evidence is damaged");
  }
}

diagnosis::Settings settings_of(const Head& head) {
  diagnosis::Settings settings{.expected_hosts = head.expected_hosts,
                               .clear_after = head.clear_after_ms * 1ms,
                               .routed = head.routed,
                               .plans = false,
                               .fabrics = head.fabrics};
  for (const auto& [code, severity] : head.severity) {
    settings.severity[code] = std::min(static_cast<Severity>(severity), Severity::kCritical);
  }
  return settings;
}

diagnosis::FabricState state_of(const Step& step, const Recording& recording) {
  diagnosis::FabricState state{.model = recording.models[step.model],
                               .errors = {.seconds = step.seconds},
                               .findings = step.findings,
                               .routes_changed_at = step.routes_changed_at,
                               .stale = step.stale,
                               .fresh = step.fresh,
                               .swept = step.swept};
  if (step.seconds > 0) {
    const fabric::DirectionErrors clean{.known = true};
    state.errors.links.assign(state.model->topology().links.size(), {clean, clean});
    for (const Step::Arc& arc : step.arcs) {
      state.errors.links[paths::link_of(arc.id)].at(arc.id % 2) = arc.errors;
    }
  }
  return state;
}

// As after a restart, with the hosts as they were at the start.
void restore(const Recording& recording, diagnosis::Pipeline& pipeline) {
  std::map<std::string, diagnosis::SavedHost> hosts;
  for (const Host& host : recording.hosts) {
    // One that came later may have been off until then, or new.
    if (host.presence.empty() || host.presence.front().first <= recording.head.start + 5s) {
      diagnosis::SavedHost& saved = hosts[host.saved.status->name] = host.saved;
      if (!host.presence.empty()) {
        // A copy, so that its first heartbeat is news.
        saved.status = std::make_shared<HostStatus>(*host.presence.front().beat.status);
        saved.departed = false;
      }
    }
  }
  pipeline.restore(hosts, recording.head.joins, recording.head.start);
  for (Finding finding : recording.head.older) {
    finding.clearing = false;
    pipeline.restore(finding, recording.head.start);
  }
}

}  // namespace

Report play(const Recording& recording, const std::function<void(Report&, UnixTime)>& follow) {
  require_sound(recording);
  const Head& head = recording.head;
  diagnosis::Pipeline pipeline(settings_of(head), head.start, head.time);
  restore(recording, pipeline);
  std::deque<Agent> agents;
  for (const Host& host : recording.hosts) {
    agents.emplace_back(host, head.start);
  }
  // A collector's rounds are as far apart.
  const Duration pace = agents.size() > 256 ? Duration(1s) : 250ms;
  diagnosis::FabricState fabric;
  bool paused = false;
  auto step = recording.steps.begin();
  Instant rates_due;
  for (Instant now = head.start;; now = std::min(now + pace, head.end)) {
    for (; step != recording.steps.end() && step->time <= now; ++step) {
      fabric = state_of(*step, recording);
      paused = step->paused;
      pipeline.forget_findings(
          [&](const Subject& subject) { return step->forgotten.contains(part_id(subject)); });
    }
    for (Agent& agent : agents) {
      agent.play_until(now, pipeline.evidence());
    }
    if (now >= rates_due) {
      rates_due = now + 5s;
      for (const Agent& agent : agents) {
        agent.set_rates(pipeline.evidence());
      }
    }
    Report report = pipeline.diagnose(fabric, now, paused).report;
    if (now == head.end) {
      report.findings.insert(report.findings.end(), head.others.begin(), head.others.end());
    }
    report.silences = head.silences;
    report.settle({});
    follow(report, head.time - ((head.end - now) / 1s));
    if (now == head.end) {
      return report;
    }
  }
}

std::vector<std::string> faults_lacking(const Report& in, const Report& of) {
  const auto key = [](const Finding& one) {
    return std::tuple(one.code, one.severity, part_id(one.subject));
  };
  std::set<decltype(key({}))> present;
  std::ranges::transform(in.findings, std::inserter(present, present.end()), key);
  std::vector<std::string> lacking;
  for (const Finding& finding : of.findings) {
    if (finding.severity != Severity::kInfo && !finding.clearing &&
        !present.contains(key(finding))) {
      lacking.push_back(fmt::format("{} {} on {}", to_string(finding.severity), finding.code,
                                    describe(finding.subject)));
    }
  }
  return lacking;
}

}  // namespace ibmedic::recording
