#pragma once

#include <list>
#include <span>

#include "daemon/agent/collector_client.hpp"
#include "daemon/agent/inventory.hpp"
#include "daemon/common/host_view.hpp"
#include "daemon/common/service.hpp"
#include "probes/rc_connection.hpp"
#include "probes/responder.hpp"

namespace ibmedic::agent {

class Rounds;

// What the agent's parts share. It lasts as long as the process, and belongs to the event loop.
class Agent {
 public:
  Agent(Config config, net::Secrets keys, Executor executor);

  // These throw Error where a port or the socket is taken.
  void start();            // probes, answers its peers, and reports
  void serve_operators();  // HTTP and the local socket

  // Says goodbye, so that its absence is no fault.
  Task<> stop();

  static bool is_working() { return true; }  // whenever its event loop is

  const Config& config() const { return config_; }
  const Executor& executor() const { return executor_; }
  const net::Cluster& cluster() const { return cluster_; }
  Inventory& inventory() { return inventory_; }
  probes::Responder& responder() { return responder_; }
  probes::TransferBuffers& transfer_buffers() { return transfer_buffers_; }
  std::uint64_t instance() const { return instance_; }
  Instant attentive_since() { return attention_.since(); }
  bool leaving() const { return leaving_; }
  bool paused() const;

  // The lists of the first collector that answers; with none, the last that were known.
  const std::shared_ptr<const PeerLists>& peer_lists() const { return peer_lists_; }
  std::vector<Peer> peers_of(const PortInfo& port) const;

  // What that collector has found on this host.
  std::span<const Finding> known_findings() const;
  std::vector<Silence> silences() const;
  bool has_collector() const { return leader() != nullptr; }
  bool follows(const CollectorClient& client) const { return leader() == &client; }

  // The same as it is now, by a heartbeat. Throws Error where no collector answers in time.
  Task<protocol::Ack> standing(Instant deadline);

  // Takes the host's name in Slurm, unless the configuration gives one.
  void learn_name(const std::string& name);
  bool lacks_name() const { return !config_.agent.named && slurm_name_.empty(); }

  // Once it has heard from its disk and a collector which ports were in use, or has waited for that
  // in vain. Throws Error where it has not seen its adapters by the deadline.
  Task<HostStatus> settled_status(Instant deadline);

  // One that answers comes first, since one that is off takes seconds to give up on.
  std::vector<HostPort> collectors() const;

  probes::Target target(probes::PortPtr port, const Peer& peer) const;

  // Passes it on to the collectors, and to the rounds of its port.
  void record(const Outcome& outcome);
  // The new ones or, for a collector that may have restarted, all.
  void pass_on_traces(bool all);
  void add_rounds(Epoch port, std::weak_ptr<Rounds> rounds);

  Report health() const;

 private:
  Adapter::Hooks hooks();
  const CollectorClient* leader() const;
  void note_change();
  void record_growth(const PortInfo& port, const host::CounterReading& reading);
  net::HttpReply metrics() const;
  Task<> count_pings();
  Task<> keep_state();
  Task<> refresh_silent_peers();

  Config config_;
  Executor executor_;
  net::Cluster cluster_;
  std::uint64_t instance_;
  probes::Attention attention_;
  probes::Responder responder_;
  probes::TransferBuffers transfer_buffers_;
  Inventory inventory_;
  std::list<CollectorClient> clients_;
  std::map<Epoch, std::weak_ptr<Rounds>> rounds_;
  std::shared_ptr<const PeerLists> peer_lists_ = std::make_shared<PeerLists>();
  std::vector<Finding> logged_;
  PortTotalsByKey totals_;
  std::map<std::string, std::pair<host::CounterReading, Instant>> transport_counters_;
  Signal changed_;
  Instant started_ = Clock::now();
  std::string slurm_name_;
  bool has_read_disk_ = false;
  bool leaving_ = false;
};

}  // namespace ibmedic::agent
