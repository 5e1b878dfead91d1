#include "lib/joblog/reasoning/suspects.hpp"

#include <algorithm>
#include <map>

namespace ibmedic::joblog {
namespace {

// Ranks whose hosts are unknown may all be on one, even on that of another witness.
constexpr const char* kUnknownHost = "an unknown host";

std::string witness(const Endpoint& end) {
  return end.name() == end.rank ? kUnknownHost : end.name();
}

bool names_only_a_port(const Endpoint& end) {
  return end.host.empty() && end.address.empty() && (end.lid != 0 || !end.gid.empty());
}

std::map<std::string, Suspect> tally(const Events& events) {
  // Where several adapters of a host fail at once, the ports that they sent to may be the rails of
  // one dead peer.
  std::map<std::string, Names> adapters;
  for (const Event* event : events) {
    if (!event->local.device.empty()) {
      adapters[event->local.name()].insert(event->local.device);
    }
  }
  std::map<std::string, Suspect> ends;
  for (const Event* event : events) {
    const std::string sender = event->local.name();
    const std::string peer = event->peer.name();
    if (peer.empty() || sender == peer) {
      continue;
    }
    ends[peer].senders.insert(witness(event->local));
    // An RNR error proves that the sender's adapter works.
    if (!sender.empty() && event->number != kRnrRetryExceeded && !event->to_server) {
      const bool rail = names_only_a_port(event->peer) && adapters[sender].size() > 1;
      ends[sender].peers.insert(rail ? kUnknownHost : witness(event->peer));
    }
  }
  return ends;
}

// The end with the most witnesses, if it has more than any of them has.
std::string most_common(const Events& events, std::size_t least) {
  const auto ends = tally(events);
  const auto best =
      std::ranges::max_element(ends, {}, [](const auto& end) { return end.second.witnesses(); });
  if (best == ends.end() || best->second.witnesses() < least) {
    return "";
  }
  for (const Names* others : {&best->second.senders, &best->second.peers}) {
    for (const std::string& other : *others) {
      const auto rival = ends.find(other);
      if (rival != ends.end() && rival->second.witnesses() >= best->second.witnesses()) {
        return "";
      }
    }
  }
  return best->first;
}

// Without the errors to a host that had already given up on a silent peer, and so has exited.
Events without_cascade(const Events& events) {
  Names printers;
  for (const Event* event : events) {
    printers.insert(event->local.name());
  }
  Names gone;
  Names reached_for;
  return only(events, [&](const Event& event) {
    const bool follows = gone.contains(event.peer.name());
    reached_for.insert(event.peer.name());
    const bool peer_silent = !printers.contains(event.peer.name());
    if (!event.local.name().empty() && (follows || peer_silent) &&
        !reached_for.contains(event.local.name())) {
      gone.insert(event.local.name());
    }
    return !follows;
  });
}

bool touches(const Event& event, const std::string& name) {
  return event.local.name() == name || event.peer.name() == name;
}

std::size_t count_pairs(const Events& events) {
  std::set<std::pair<std::string, std::string>> pairs;
  for (const Event* event : events) {
    if (!event->peer.name().empty()) {
      const std::string sender = witness(event->local);
      const std::string peer = witness(event->peer);
      pairs.emplace(std::min(sender, peer), std::max(sender, peer));
    }
  }
  return pairs.size();
}

// Chooses among `basis`, and gives each suspect its events from `all`.
std::vector<Suspect> choose(const Events& basis, Events all) {
  std::vector<Suspect> suspects;
  Events rest = basis;
  for (const std::size_t least : {std::size_t{2}, kConvicting}) {
    const std::string name = most_common(rest, least);
    if (name.empty()) {
      break;
    }
    const auto involved = [&](const Event& event) { return touches(event, name); };
    const Events own = only(all, involved);
    Suspect& suspect = suspects.emplace_back(tally(own).at(name));
    suspect.name = name;
    suspect.events = own;
    rest = only(rest, std::not_fn(involved));
    all = only(all, std::not_fn(involved));
  }
  // Among errors all over the fabric, some host has the most by chance.
  const std::size_t unexplained = count_pairs(rest);
  if (count_pairs(basis) - unexplained <= 2 * unexplained) {
    suspects.clear();
  }
  return suspects;
}

}  // namespace

std::size_t Suspect::witnesses() const {
  const std::size_t all = senders.size() + std::ranges::count_if(peers, [&](const auto& peer) {
                            return !senders.contains(peer);
                          });
  const bool some_unknown = senders.contains(kUnknownHost) || peers.contains(kUnknownHost);
  return some_unknown && all > 1 ? all - 1 : all;
}

std::vector<Suspect> find_suspects(const Events& unanswered) {
  std::vector<Suspect> suspects = choose(without_cascade(unanswered), unanswered);
  if (!suspects.empty()) {
    return suspects;
  }
  suspects = choose(unanswered, unanswered);
  for (Suspect& suspect : suspects) {
    if (const Event& first = *suspect.events.front(); first.local.name() == suspect.name) {
      suspect.gave_up_on = first.peer.name();
    }
  }
  return suspects;
}

}  // namespace ibmedic::joblog
