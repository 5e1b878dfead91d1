#include "daemon/collector/load/agents.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "daemon/protocol/calls.hpp"
#include "lib/base/hostlist.hpp"
#include "lib/base/text.hpp"

namespace ibmedic::collector {
namespace {

constexpr Duration kPatience = 15s;
// For a transfer that stalls to fail.
constexpr Duration kLongestEnding = 3min;

std::string key_of(const Peer& port) {
  return PortInfo{.device = port.device, .number = port.port}.key();
}

// Each host takes a handshake of this one loop.
Duration time_to_reach(std::size_t hosts) { return 3ms * static_cast<int>(hosts); }

}  // namespace

Task<> LoadAgents::ask(const Peer& agent, protocol::Message order, Instant deadline,
                       Answer& answer) {
  try {
    const auto connection = co_await cluster_.dial(agent.agent_address, agent.agent_port, deadline);
    protocol::Message reply =
        co_await protocol::exchange(connection.channel, std::move(order), kPatience);
    while (std::holds_alternative<protocol::LoadState>(reply)) {
      answer.state = std::get<protocol::LoadState>(reply);
      if (answer.state.done) {
        break;
      }
      co_await sleep_for(1s);
      if (is_stopped_() || Clock::now() > deadline) {
        throw Error("it was stopped");
      }
      reply = co_await protocol::exchange(connection.channel, protocol::Poll(), kPatience);
    }
  } catch (const Error& error) {
    answer.failure = error.what();
  }
}

Task<LoadAgents::Answers> LoadAgents::ask_all(Orders orders, Instant deadline) {
  Answers answers;
  std::vector<Task<>> tasks;
  tasks.reserve(orders.size());
  for (auto& [host, order] : orders) {
    tasks.push_back(ask(*order.first, std::move(order.second), deadline, answers[host]));
  }
  co_await run_together(std::move(tasks));
  co_return answers;
}

Task<> LoadAgents::check_ports(bool takes_busy) {
  Orders orders;
  for (const load::Port& port : run_.site.ports) {
    if (port.usable) {
      orders[port.peer.host] = {&port.peer, protocol::LoadRequest()};
    }
  }
  const Instant deadline = Clock::now() + 5s + time_to_reach(orders.size());
  Answers answers = co_await ask_all(std::move(orders), deadline);
  std::map<std::string, std::vector<std::string>> busy;  // hosts, by port
  std::set<std::string> failing;
  for (load::Port& port : run_.site.ports) {
    const Answer& answer = answers[port.peer.host];
    if (!answer.failure.empty()) {
      failing.insert(port.peer.host);
      port.usable = false;
    } else if (port.usable && !takes_busy &&
               std::ranges::count(answer.state.busy, key_of(port.peer)) > 0) {
      busy[key_of(port.peer)].push_back(port.peer.host);
      port.usable = false;
    }
  }
  for (const auto& [port, hosts] : busy) {
    run_.notes.push_back(fmt::format("Left out as busy, which --busy overrides: {} of {}.", port,
                                     name_hosts(hosts)));
  }
  if (!failing.empty()) {
    run_.notes.push_back(fmt::format(
        "Left out, as their agents are too old or do not answer: {}. The first says: {}.",
        name_hosts({failing.begin(), failing.end()}), answers[*failing.begin()].failure));
  }
}

Task<> LoadAgents::play(load::Round round, Duration length, bool is_retest) {
  const std::vector<load::Port>& ports = run_.site.ports;
  std::map<std::string, std::pair<const Peer*, PeerLists>> lists;
  for (const auto [src, dst, flow] : round) {
    auto& [agent, peers] = lists[ports[src].peer.host];
    agent = &ports[src].peer;
    peers[key_of(*agent)] = {ports[dst].peer};
  }
  const Instant start = Clock::now() + 2s + time_to_reach(lists.size());
  Orders orders;
  for (auto& [host, list] : lists) {
    orders[host] = {list.first, protocol::LoadRequest{std::move(list.second), start,
                                                      static_cast<std::uint32_t>(length / 1s)}};
  }
  Answers answers = co_await ask_all(std::move(orders), start + length + kLongestEnding);
  for (const paths::Pair pair : round) {
    const Answer& sender = answers[ports[pair.src].peer.host];
    const auto outcome =
        std::ranges::find(sender.state.outcomes, ports[pair.dst].peer.epoch, &Outcome::to);
    // An agent that goes takes its QPs along, which looks just like a dead link.
    const std::string& failure =
        sender.failure.empty() ? answers[ports[pair.dst].peer.host].failure : sender.failure;
    run_.flows.push_back({pair,
                          !failure.empty() ? Outcome{.detail = "an agent has stopped: " + failure}
                          : outcome == sender.state.outcomes.end()
                              ? Outcome{.detail = "the port is down"}
                              : *outcome,
                          is_retest});
  }
  for (auto& [host, answer] : answers) {
    std::ranges::move(answer.state.findings, std::back_inserter(run_.of_counters));
  }
  ++run_.coverage.rounds;
  run_.coverage.seconds += length / 1s;
}

Task<> LoadAgents::tell(protocol::Verified verified) {
  Orders orders;
  for (const load::Port& port : run_.site.ports) {
    if (std::ranges::count(verified.cables, port.peer.host, &Subject::own_host) > 0) {
      orders[port.peer.host] = {&port.peer, verified};
    }
  }
  co_await ask_all(std::move(orders), Clock::now() + kPatience);
}

}  // namespace ibmedic::collector
