#pragma once

#include <set>

#include "daemon/collector/alerter.hpp"
#include "daemon/collector/analysis.hpp"
#include "daemon/collector/controls.hpp"
#include "daemon/collector/load/load_run.hpp"
#include "daemon/collector/queue.hpp"
#include "daemon/kubernetes/node_reporter.hpp"
#include "lib/async/worker.hpp"
#include "lib/net/channel.hpp"

namespace ibmedic::collector {

// The collector's event loop. It queues what agents report, and answers from the last result, so
// a slow round holds up nobody. It lasts as long as the process.
class Collector {
 public:
  Collector(Config config, net::Secrets keys, Executor executor);

  // These throw Error where a port is taken. The first returns the port that agents report to.
  std::uint16_t start();
  void serve_operators();

  Task<> stop();

  // Whether rounds still come to an end.
  bool is_working() const { return Clock::now() - result_->time < 5min; }

  const RoundResult& result() const { return *result_; }

 private:
  struct Caller {
    std::string address;
    std::shared_ptr<const HostStatus> status;
    fabric::CablingPlan plan;
    std::shared_ptr<LoadRun> run;
  };

  Task<> serve(net::Connection connection);
  Task<protocol::Message> answer(Caller& caller, protocol::Message request);
  Task<protocol::Message> query(protocol::Message question);
  Task<protocol::Message> make_bundle();
  protocol::Message follow_run(Caller& caller, protocol::Message request);
  Task<protocol::Done> forget(protocol::ForgetRequest request);
  protocol::Ack take(Caller& caller, protocol::Beat beat);
  void add_standing(const std::string& host, protocol::Ack& ack) const;
  Task<> analyse();
  Task<> keep_analysing();
  Task<> keep_knocking();
  Task<> keep_knocking_at_departed();
  Task<> knock(RoundResult::Silent host);
  Task<std::string> save_controls();  // returns why it failed, if it did
  Task<> try_to_save_controls();

  Config config_;
  Executor executor_;
  net::Cluster cluster_;
  Analysis analysis_;
  Worker worker_{1};  // the analysis's
  Controls controls_;
  Inbox inbox_;
  std::weak_ptr<LoadRun> run_;
  std::shared_ptr<const RoundResult> result_;
  Queue queries_;  // one at a time, so that a round never waits behind many
  Queue lookups_;  // the same of those that need only the result and the history
  Worker lookup_worker_{1};
  Queue bundles_;
  Worker bundle_worker_{1};
  Alerter alerter_;
  std::optional<kubernetes::NodeReporter> nodes_;
  std::set<std::string> forgotten_;  // hosts whose agents are yet to be told
};

}  // namespace ibmedic::collector
