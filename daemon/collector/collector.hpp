#pragma once

#include <set>

#include "daemon/collector/analyst.hpp"
#include "daemon/collector/desk.hpp"
#include "daemon/collector/queue.hpp"
#include "lib/async/worker.hpp"
#include "lib/net/channel.hpp"

namespace ibmedic::collector {

// The collector's event loop. It queues what agents report, and answers from the last bulletin, so
// a slow round holds up nobody. It lasts as long as the process.
class Collector {
 public:
  Collector(Config config, net::Secrets keys, Executor executor);

  // These throw Error where a port is taken. The first returns the port that agents report to.
  std::uint16_t start();
  void serve_operators();

  Task<> stop();

  // Whether rounds still come to an end.
  bool is_working() const { return Clock::now() - bulletin_->time < 5min; }

  const Bulletin& bulletin() const { return *bulletin_; }

 private:
  struct Caller {
    std::string address;
    std::shared_ptr<const HostStatus> status;
  };

  Task<> serve(net::Connection connection);
  Task<protocol::Message> answer(Caller& caller, protocol::Message request);
  Task<protocol::Message> query(protocol::Message question);
  protocol::Ack take(Caller& caller, protocol::Beat beat);
  void add_standing(const std::string& host, protocol::Ack& ack) const;
  Task<> analyse();
  Task<> keep_analysing();
  Task<> keep_knocking();
  Task<> knock(Bulletin::Silent host);
  Task<std::string> save_desk();  // returns why it failed, if it did
  Task<> try_to_save_desk();

  Config config_;
  Executor executor_;
  net::Cluster cluster_;
  Analyst analyst_;
  Worker worker_{1};  // the analyst's
  Desk desk_;
  Inbox inbox_;
  std::shared_ptr<const Bulletin> bulletin_;
  Queue queries_;                    // one at a time, so that a round never waits behind many
  std::set<std::string> forgotten_;  // hosts whose agents are yet to be told
};

}  // namespace ibmedic::collector
