#include "lib/diagnosis/evidence/probed_pairs.hpp"

#include <algorithm>

namespace ibmedic::diagnosis {

using paths::Pair;
using paths::Part;

ProbedPairs::ProbedPairs(const Membership& membership, const Group& group)
    : pings_(membership, group),
      model_(&membership.model()),
      first_switch_(model_->arc_count() / 2),
      first_cable_(first_switch_ + model_->switch_count()) {
  const paths::PathModel& model = *model_;
  for (const paths::Endpoint& endpoint : group.endpoints) {
    is_traced_ =
        is_traced_ || (endpoint.place && model.topology().nodes[endpoint.place->node].is_traced());
    ends_.push_back({model.leaf_of(endpoint.place),
                     endpoint.place ? model.route_to(*endpoint.place) : paths::PathModel::Route()});
  }
}

void ProbedPairs::renew(std::uint64_t paths_version, bool in_flux, Instant now) {
  constexpr Duration kRestForEachPair = 2us;
  constexpr std::size_t kSampled = 64;
  if (now - renewed_ <
      std::max<Duration>(in_flux ? 500ms : 10s, kRestForEachPair * std::ssize(pairs_))) {
    return;
  }
  renewed_ = now;
  if (std::exchange(paths_version_, paths_version) != paths_version && is_traced_) {
    changed_ = now;
    counts_.clear();
  }
  if (std::vector<Pair> pairs = pings_.pairs(now); pairs != pairs_) {
    pairs_ = std::move(pairs);
    changed_ = now;
    // The few pairs that are ordered come and go, and are not worth counting all anew.
    if (const std::size_t slack = counted_pairs_ / 100;
        pairs_.size() > counted_pairs_ + slack || pairs_.size() < counted_pairs_ - slack) {
      counts_.clear();
    }
  }
  source_count_ = 0;
  double pings_per_second = 0;
  std::size_t sampled = 0;
  std::vector<double> times;
  for (std::size_t index = 0; index < pairs_.size(); ++index) {
    const Pair pair = pairs_[index];
    if (index == 0 || pair.src != pairs_[index - 1].src) {
      ++source_count_;
    }
  }
  for (std::size_t index = 0; index < pairs_.size(); index += 1 + (pairs_.size() / kSampled)) {
    pings_per_second += pings_.port(pairs_[index].src).pings.pings_per_second();
    ++sampled;
    if (const double time = pings_.latest_us(pairs_[index]); time > 0) {
      times.push_back(time);
    }
  }
  pings_per_second_ = sampled == 0 ? 0 : pings_per_second / sampled * source_count_ / pairs_.size();
  if (!times.empty()) {
    // A job that congests most paths must not become the measure of health.
    constexpr double kMostRise = 1.01;
    const auto quartile = times.begin() + std::ssize(times) / 4;
    std::ranges::nth_element(times, quartile);
    const bool jumps = usual_rtt_us_ > 0 && *quartile > 10 * usual_rtt_us_;
    usual_rtt_us_ = jumps ? usual_rtt_us_ * kMostRise : *quartile;
  }
}

Part ProbedPairs::part_of(Slot slot) const {
  return slot < first_switch_      ? Part{Part::Kind::kTrunk, slot}
         : slot < first_cable_     ? Part{Part::Kind::kSwitch, slot - first_switch_}
         : slot + 1 < slot_count() ? Part{Part::Kind::kOwnCable, slot - first_cable_}
                                   : Part{};
}

ProbedPairs::Slot ProbedPairs::slot_of(const Part& part) const {
  switch (part.kind) {
    case Part::Kind::kTrunk:
      return part.id;
    case Part::Kind::kSwitch:
      return first_switch_ + part.id;
    case Part::Kind::kOwnCable:
      return first_cable_ + part.id;
    default:
      return slot_count() - 1;
  }
}

std::span<const ProbedPairs::Slot> ProbedPairs::slots_of(Pair pair) const {
  const End& from = ends_[pair.src];
  const End& to = ends_[pair.dst];
  slots_.assign({slot_count() - 1, first_cable_ + pair.src, first_cable_ + pair.dst});
  const auto add = [&](Slot slot) {
    if (std::ranges::find(slots_, slot) == slots_.end()) {
      slots_.push_back(slot);
    }
  };
  for (const paths::SwitchId leaf : {from.leaf, to.leaf}) {
    if (leaf != paths::kNoSwitch) {
      add(first_switch_ + leaf);
    }
  }
  path_.clear();
  const auto arrives = [&](const End& one, const End& other) {
    return model_->trace(one.leaf, other.route, path_) == fabric::TraceEnd::kArrived;
  };
  if (slots_.size() == 5 && (is_traced_ ? pings_.trace(pair, path_).has_value()
                                        : arrives(from, to) && arrives(to, from))) {
    for (const paths::Exit& exit : path_) {
      add(paths::link_of(exit.arc));
      add(first_switch_ + exit.to);
    }
  }
  return slots_;
}

std::size_t ProbedPairs::crosser_count(Slot slot) const {
  if (counts_.empty()) {
    counts_.resize(slot_count());
    counted_pairs_ = pairs_.size();
    for (const Pair pair : pairs_) {
      for (const Slot crossed : slots_of(pair)) {
        ++counts_[crossed];
      }
    }
  }
  return counts_[slot];
}

std::vector<Pair> ProbedPairs::crossers(Slot slot) const {
  const Part part = part_of(slot);
  std::vector<Pair> pairs;
  std::ranges::copy_if(pairs_, std::back_inserter(pairs), [&](Pair pair) {
    return part.kind == Part::Kind::kOwnCable ? pair.src == part.id || pair.dst == part.id
                                              : std::ranges::count(slots_of(pair), slot) > 0;
  });
  return pairs;
}

}  // namespace ibmedic::diagnosis
