#include "lib/diagnosis/plan/planner.hpp"

#include <algorithm>
#include <limits>
#include <utility>

namespace ibmedic::diagnosis {
namespace {

using paths::EndpointId;

constexpr std::size_t kMostPlannedAtOnce = 1024;
constexpr EndpointId kGone = std::numeric_limits<EndpointId>::max();

// For each of `old`, which of `present` it is.
std::vector<EndpointId> match(paths::Endpoints old, paths::Endpoints present) {
  using Name = std::tuple<std::string_view, std::string_view, int>;
  const auto name_of = [](const LinkEnd& end) { return Name(end.host, end.device, end.port); };
  std::map<Name, EndpointId> ids;
  for (EndpointId id = 0; id < present.size(); ++id) {
    ids.emplace_hint(ids.end(), name_of(present[id].end), id);
  }
  std::vector<EndpointId> matches;
  matches.reserve(old.size());
  for (const paths::Endpoint& endpoint : old) {
    const auto found = ids.find(name_of(endpoint.end));
    matches.push_back(found == ids.end() ? kGone : found->second);
  }
  return matches;
}

// A large group is always short of some port or other, and its plan can bear that.
bool still_fits(paths::Endpoints old, paths::Endpoints present,
                const std::vector<EndpointId>& matches) {
  std::size_t unchanged = 0;
  for (EndpointId id = 0; id < old.size(); ++id) {
    unchanged += matches[id] != kGone && old[id].end == present[matches[id]].end &&
                 old[id].place == present[matches[id]].place;
  }
  const std::size_t may_lack = present.size() > kMostPlannedAtOnce ? old.size() / 50 : 0;
  return unchanged == present.size() && old.size() - unchanged <= may_lack;
}

}  // namespace

Planner::Made Planner::make(const Wish& wish) {
  return {wish.model, wish.endpoints,
          wish.basic ? plan::Plan{plan::basic_pairs(*wish.model, wish.endpoints)}
                     : plan::make_plan(*wish.model, wish.endpoints),
          wish.basic};
}

Planner::Choice Planner::choose(const std::string& group, const Model& model,
                                paths::Endpoints endpoints) {
  Kept& kept = kept_[group];
  kept.used = true;
  Made& made = kept.made;
  std::vector<EndpointId> matches = match(made.endpoints, endpoints);
  const auto waiting = std::ranges::find(wishes_, group, &Wish::group);
  const bool fits =
      !made.basic && made.model.lock() == model && still_fits(made.endpoints, endpoints, matches);
  if (!fits && endpoints.size() > kMostPlannedAtOnce) {
    Wish& wish = waiting == wishes_.end() ? wishes_.emplace_back(Wish{group}) : *waiting;
    wish.model = model;
    wish.basic = 2 * made.endpoints.size() < endpoints.size();
    wish.endpoints = {endpoints.begin(), endpoints.end()};
  } else if (waiting != wishes_.end()) {
    wishes_.erase(waiting);
  }
  if (!fits && endpoints.size() <= kMostPlannedAtOnce) {
    made = make({group, model, {endpoints.begin(), endpoints.end()}});
    matches = match(made.endpoints, endpoints);
  }

  Choice choice{
      .planned = std::vector<bool>(endpoints.size()),
      .blind_trunks = static_cast<std::size_t>(std::ranges::count(
          made.plan.blind, plan::BlindCable::Reason::kNoRoom, &plan::BlindCable::reason))};
  for (const EndpointId id : matches) {
    if (id != kGone) {
      choice.planned[id] = true;
    }
  }
  choice.pairs.reserve(made.plan.pairs.size());
  for (const auto [src, dst, flow] : made.plan.pairs) {
    if (matches[src] != kGone && matches[dst] != kGone) {
      choice.pairs.push_back({matches[src], matches[dst]});
    }
  }
  return choice;
}

void Planner::drop_unused() {
  std::erase_if(kept_, [](const auto& entry) { return !entry.second.used; });
  std::erase_if(wishes_, [&](const Wish& wish) { return !kept_.contains(wish.group); });
  for (auto& [group, kept] : kept_) {
    kept.used = false;
  }
}

bool Planner::advance(Instant now) {
  if (making_.valid()) {
    if (making_.wait_for(0s) != std::future_status::ready) {
      return false;
    }
    kept_[making_for_].made = making_.get();
    // While the fabric keeps changing, planning takes half of the time at most.
    rested_ = now + (now - started_);
    basic_made_ = kept_[making_for_].made.basic ? now : basic_made_;
    return true;
  }
  if (wishes_.empty()) {
    return false;
  }
  // While a cluster starts, a plan for the first few hosts would only hold up that for all.
  constexpr Duration kSteady = 2s;
  constexpr Duration kLongestWait = 20s;
  // A full plan would hold up the first pings of a basic one, and other groups that have none.
  constexpr Duration kFirstPings = 8s;
  std::ranges::rotate(wishes_, std::ranges::find_if(wishes_, &Wish::basic));
  Wish& wish = wishes_.front();
  if (!wish.basic && now - basic_made_ < kFirstPings) {
    return false;
  }
  wish.waiting_since = wish.waiting_since.value_or(now);
  if (std::exchange(wish.ports_seen, wish.endpoints.size()) < wish.endpoints.size()) {
    wish.grew = now;
  }
  if (now >= rested_ && (now - wish.grew >= kSteady || now - *wish.waiting_since >= kLongestWait)) {
    making_for_ = wishes_.front().group;
    started_ = now;
    making_ = std::async(std::launch::async, make, std::move(wishes_.front()));
    wishes_.pop_front();
  }
  return false;
}

}  // namespace ibmedic::diagnosis
