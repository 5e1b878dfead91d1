#pragma once

#include <functional>

#include "daemon/protocol/messages.hpp"
#include "lib/diagnosis/load/verdict.hpp"
#include "lib/net/channel.hpp"

namespace ibmedic::collector {

// Has the agents carry out a run's rounds. An agent that fails costs only its own flows.
class LoadAgents {
 public:
  // The load ends within a second of `is_stopped`.
  LoadAgents(net::Cluster cluster, load::Run& run, std::function<bool()> is_stopped)
      : cluster_(std::move(cluster)), run_(run), is_stopped_(std::move(is_stopped)) {}

  // Leaves out the ports whose agents cannot take part and, unless `takes_busy`, those of jobs.
  Task<> check_ports(bool takes_busy);

  Task<> play(load::Round round, Duration length, bool is_retest);
  Task<> tell(protocol::Verified verified);

 private:
  struct Answer {
    protocol::LoadState state;
    std::string failure;
  };
  using Orders = std::map<std::string, std::pair<const Peer*, protocol::Message>>;  // by host
  using Answers = std::map<std::string, Answer>;

  Task<Answers> ask_all(Orders orders, Instant deadline);
  Task<> ask(const Peer& agent, protocol::Message order, Instant deadline, Answer& answer);

  net::Cluster cluster_;
  load::Run& run_;
  std::function<bool()> is_stopped_;
};

}  // namespace ibmedic::collector
