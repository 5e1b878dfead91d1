#include "lib/diagnosis/cluster/neighbours.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <map>
#include <optional>

#include "lib/base/hostlist.hpp"
#include "lib/base/text.hpp"

namespace ibmedic::cluster {
namespace {

std::optional<paths::EndpointId> port_of(const Group& group, const Subject& cable) {
  if (cable.own_host().empty()) {
    return std::nullopt;
  }
  const auto port = std::ranges::find(group.endpoints, cable.ends.front(), &paths::Endpoint::end);
  if (port == group.endpoints.end()) {
    return std::nullopt;
  }
  return port - group.endpoints.begin();
}

bool is_dead(const Sighting& sighting) {
  return sighting.finding.code == "link_down" && sighting.finding.subject.ends.size() == 1;
}

std::vector<std::string> hosts_of(std::span<const Sighting> sightings, auto counts) {
  std::set<std::string> hosts;
  for (const Sighting& sighting : sightings) {
    if (counts(sighting)) {
      hosts.insert(sighting.finding.subject.own_host());
    }
  }
  return {hosts.begin(), hosts.end()};
}

}  // namespace

bool neighbours_agree(const Scene& scene, const Group& group, const Subject& suspect,
                      const Sum& sum) {
  const auto port = port_of(group, suspect);
  if (!port) {
    return true;
  }
  const Member& member = group.members[*port];
  int present = 0;
  int failing = 0;
  for (const paths::EndpointId id : member.neighbours) {
    const Member& neighbour = group.members[id];
    // A port that has only just come up has had no ping to lose.
    const std::span<const TallyBatch> batches = neighbour.host->batches_of(neighbour.peer.epoch);
    present += neighbour.host->attended(scene.now - 5s, scene.now - 5s) && !batches.empty() &&
               batches.front().first + kLossDeadline <= sum.last_failure;
    failing += sum.pairs.contains(pair_of(member.peer.epoch, neighbour.peer.epoch));
  }
  return failing >= std::min(present, 3);
}

bool neighbours_suffer(const Group& group, const Subject& suspect,
                       std::span<const Sample> samples) {
  // Among fewer, one more bad cable costs every host a good share of its pings.
  constexpr std::size_t kFewestPorts = 8;
  const auto port = port_of(group, suspect);
  if (!port || group.members.size() < kFewestPorts || group.members[*port].neighbours.empty()) {
    return false;
  }
  struct Losses {
    std::uint64_t pings = 0;
    std::set<paths::EndpointId> partners;
  };
  std::map<paths::EndpointId, Losses> losses;
  for (const Sample& sample : samples) {
    for (const auto& [end, partner] :
         {std::pair(sample.src, sample.dst), std::pair(sample.dst, sample.src)}) {
      if (sample.tally.lost > 0 && partner != *port) {
        losses[end].pings += sample.tally.lost;
        losses[end].partners.insert(partner);
      }
    }
  }
  // Another bad cable costs them many pings too, but all with one partner.
  const Losses& own = losses[*port];
  return std::ranges::count_if(group.members[*port].neighbours, [&](paths::EndpointId id) {
           return 5 * losses[id].pings >= own.pings &&
                  4 * losses[id].partners.size() >= own.partners.size();
         }) >= 2;
}

void fold_shared_cables(std::vector<Sighting>& sightings, const std::set<Subject>& shared) {
  constexpr std::size_t kFewestDead = 4;
  const bool many_dead = hosts_of(sightings, is_dead).size() >= kFewestDead;
  const auto folds = [&](const Sighting& one) {
    return (one.finding.loss_rate && shared.contains(one.finding.subject)) ||
           (many_dead && is_dead(one));
  };
  const std::vector<std::string> hosts = hosts_of(sightings, folds);
  if (hosts.empty()) {
    return;
  }
  const auto cables = std::ranges::partition(sightings, std::not_fn(folds));
  const Sighting& latest = *std::ranges::max_element(cables, {}, &Sighting::last_seen);
  Sighting folded{.last_seen = latest.last_seen,
                  .quiet = std::ranges::min_element(cables, {}, &Sighting::quiet)->quiet};
  Finding& finding = folded.finding;
  for (const Sighting& sighting : cables) {
    folded.pairs.insert(sighting.pairs.begin(), sighting.pairs.end());
    finding.severity = std::max(finding.severity, sighting.finding.severity);
  }
  finding.action =
      "Check the switch that they share. Give the collector a topology to have it named.";
  finding.cut_off_hosts = hosts_of(cables, is_dead);
  if (const std::vector<std::string>& dead = finding.cut_off_hosts; !dead.empty()) {
    finding.code = "switch_down";
    finding.summary = fmt::format("No probe reaches {} at once, whose ports are up: {}.",
                                  count_of(dead.size(), "host"), name_hosts(dead));
  } else {
    finding.code = "packet_loss";
    finding.loss_rate = latest.finding.loss_rate;
    finding.summary = fmt::format("{} of round trips are lost at {}, and at hosts next by name.",
                                  format_percent(*finding.loss_rate), name_hosts(hosts));
  }
  sightings.erase(cables.begin(), cables.end());
  sightings.push_back(std::move(folded));
}

}  // namespace ibmedic::cluster
