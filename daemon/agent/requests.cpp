#include "daemon/agent/requests.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <set>

#include "daemon/agent/agent.hpp"
#include "daemon/agent/check_peers.hpp"
#include "daemon/agent/load_session.hpp"
#include "daemon/agent/node_check.hpp"
#include "daemon/agent/peer_probe.hpp"
#include "daemon/protocol/calls.hpp"
#include "lib/report/json.hpp"
#include "lib/report/symptom.hpp"

namespace ibmedic::agent {
namespace {

using protocol::Message;

constexpr std::size_t kMaxPeerConnections = 64;
constexpr std::size_t kMaxConnectionsOfOneUser = 8;
constexpr std::size_t kMaxConnectionsOfAllUsers = 56;
constexpr Duration kRequestPatience = 5s;  // also for the next poll of a load

// What the answer to an offer leaves standing, for as long as the peer keeps the connection.
struct Session {
  std::shared_ptr<void> link;
  Instant until;
  std::unique_ptr<LoadSession> load;
};

Task<Message> answer_peer(Agent& agent, Session& session, Message request) {
  if (agent.leaving()) {
    throw Error("it is stopping");
  }
  if (const auto* offer = std::get_if<probes::Offer>(&request)) {
    const Pings pings = agent.inventory().find(offer->to);
    if (!pings) {
      throw Error("the port is down, or has been reset");
    }
    const probes::Agreement agreement = co_await agent.responder().accept(pings->port(), *offer);
    session = {agreement.session, Clock::now() + probes::Responder::session_length(*offer)};
    co_return agreement.acceptance;
  }
  if (const auto* load = std::get_if<protocol::LoadRequest>(&request)) {
    session.load = std::make_unique<LoadSession>(agent, *load);
    co_return session.load->state();
  }
  if (std::holds_alternative<protocol::Poll>(request) && session.load) {
    co_return session.load->state();
  }
  if (const auto* verified = std::get_if<protocol::Verified>(&request)) {
    for (const Subject& cable : verified->cables) {
      if (const Subject own = on_host(cable); own.host == agent.config().agent.name) {
        agent.inventory().forget_errors(own.device, own.port);
      }
    }
    co_return protocol::Done();
  }
  if (const auto* witness = std::get_if<protocol::WitnessRequest>(&request)) {
    co_return co_await testify(agent, *witness);
  }
  if (std::holds_alternative<protocol::DescribeRequest>(request) && agent.inventory().status()) {
    co_return *agent.inventory().status();
  }
  throw Error("this is an agent, which is starting or does not take that request");
}

Task<> serve_peer(Agent& agent, net::Connection connection) {
  Session session;
  do {
    co_await protocol::answer_request(
        connection.channel, session.link ? session.until - Clock::now() : kRequestPatience,
        std::bind_front(answer_peer, std::ref(agent), std::ref(session)));
  } while (session.link || session.load);
}

const std::string* proof_of_change(const Message& request) {
  if (const auto* forget = std::get_if<protocol::ForgetRequest>(&request)) {
    return &forget->proof;
  }
  if (const auto* silence = std::get_if<protocol::SilenceRequest>(&request)) {
    return &silence->proof;
  }
  if (const auto* drain = std::get_if<protocol::DrainRequest>(&request)) {
    return &drain->proof;
  }
  const auto* pause = std::get_if<protocol::PauseRequest>(&request);
  return pause == nullptr ? nullptr : &pause->proof;
}

class Commands {
 public:
  explicit Commands(Agent& agent) : agent_(agent) {}

  Task<> serve(net::ChannelPtr channel, uid_t caller) {
    if (const auto refusal = refuse_crowd(caller)) {
      co_await channel->send(protocol::encode(*refusal), Clock::now() + kRequestPatience);
      co_return;
    }
    const std::shared_ptr<void> ref = take_seat(caller);
    co_await protocol::answer_request(channel, kRequestPatience,
                                      std::bind_front(&Commands::answer, this, channel, caller));
  }

 private:
  // Root is not counted, so that no crowd of users keeps a prolog out.
  std::optional<protocol::Refusal> refuse_crowd(uid_t caller) const {
    if (seated_.count(caller) >= kMaxConnectionsOfOneUser) {
      return protocol::Refusal{fmt::format("the agent takes at most {} connections from one user",
                                           kMaxConnectionsOfOneUser)};
    }
    if (caller != 0 && seated_.size() >= kMaxConnectionsOfAllUsers) {
      return protocol::Refusal{
          fmt::format("the agent takes at most {} connections from users other than root",
                      kMaxConnectionsOfAllUsers)};
    }
    return std::nullopt;
  }

  std::shared_ptr<void> take_seat(uid_t caller) {
    if (caller == 0) {
      return nullptr;
    }
    return {this, [this, ref = seated_.insert(caller)](void*) { seated_.erase(ref); }};
  }

  bool is_privileged(uid_t caller, const std::string& proof) const {
    return caller == 0 || agent_.cluster().keys().accepts_proof(proof);
  }

  void require_privilege(uid_t caller, const std::string& proof, const std::string& what) const {
    if (!is_privileged(caller, proof)) {
      throw Error(what + " needs root, or the cluster key");
    }
  }

  // Other users take turns, apart from root, so they can neither flood the fabric nor hold up a
  // prolog.
  Task<std::shared_ptr<void>> await_turn(uid_t caller, Instant deadline) {
    if (caller == 0) {
      co_return nullptr;
    }
    auto turn = co_await users_.enter(deadline);
    if (!turn) {
      throw Error("it is busy with another user's request");
    }
    co_await sleep_until(std::exchange(next_turn_, std::max(next_turn_, Clock::now()) + 1s));
    co_return turn;
  }

  Task<Message> answer(net::ChannelPtr channel, uid_t caller, Message request) {
    if (auto* check = std::get_if<protocol::CheckRequest>(&request)) {
      check->deadline = std::min(check->deadline, Clock::now() + 1min);
      auto turn = co_await await_turn(caller, check->deadline);
      co_return protocol::ReportReply{render_json(co_await check_node(agent_, *check, turn))};
    }
    if (const auto* probe = std::get_if<protocol::ProbeRequest>(&request)) {
      if (probe->drills || probe->soak_seconds > 0) {
        require_privilege(caller, probe->proof, probe->drills ? "--drills" : "--soak");
      }
      const auto turn = co_await await_turn(caller, Clock::now() + 20s);
      co_return protocol::ReportReply{render_json(
          co_await probe_peer(agent_, *probe, channel, is_privileged(caller, probe->proof)))};
    }
    if (const auto* host = std::get_if<protocol::HostRequest>(&request)) {
      if (!host->slurm_name.empty()) {
        require_privilege(caller, host->proof, "--drain");
        agent_.learn_name(host->slurm_name);
      }
      co_return co_await agent_.settled_status(Clock::now() + 2s);
    }
    // Every node asks at each check, so this rides the connection that it has anyway.
    if (std::holds_alternative<protocol::StandingRequest>(request)) {
      co_return co_await agent_.standing(Clock::now() + kRequestPatience);
    }
    if (const std::string* proof = proof_of_change(request)) {
      require_privilege(caller, *proof, "a change of the collector's state");
      co_return co_await protocol::ask_collectors(agent_.collectors(), agent_.cluster(), request);
    }
    if (protocol::is_question(request)) {
      // The report is ready-made. The others cost the collector some work.
      const bool ready = std::holds_alternative<protocol::ReportRequest>(request);
      const auto turn = co_await await_turn(ready ? 0 : caller, Clock::now() + 3s);
      co_return co_await protocol::ask_collectors(agent_.collectors(), agent_.cluster(), request);
    }
    throw Error("the agent does not take that request on its socket");
  }

  Agent& agent_;
  std::multiset<uid_t> seated_;  // a user for each connection
  probes::Turnstile users_;
  Instant next_turn_;
};

}  // namespace

std::uint16_t serve_peers(Agent& agent) {
  return agent.cluster().serve(agent.executor(), agent.config().agent.cluster_port,
                               kMaxPeerConnections, std::bind_front(serve_peer, std::ref(agent)));
}

void serve_commands(Agent& agent) {
  net::serve_local(agent.executor(), agent.config().agent.socket,
                   std::bind_front(&Commands::serve, std::make_shared<Commands>(agent)));
}

}  // namespace ibmedic::agent
