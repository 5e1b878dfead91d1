#pragma once

#include <functional>
#include <map>

#include "daemon/collector/controls.hpp"
#include "daemon/collector/round_result.hpp"
#include "daemon/kubernetes/api.hpp"
#include "daemon/kubernetes/node.hpp"

namespace ibmedic::kubernetes {

// Keeps each node's condition, and if asked its cordon, in step with the report. For the event
// loop; it lasts as long as the process.
class NodeReporter {
 public:
  struct Services {
    const std::shared_ptr<const collector::RoundResult>& result;
    collector::Controls& controls;
    std::function<void()> save_controls;
  };

  // Throws Error where no server is known.
  NodeReporter(const Config::Kubernetes& config, Services services);

  Task<> run();

  // Why nodes may be out of step.
  [[nodiscard]] std::vector<std::string> notes() const;

 private:
  struct Record {
    Condition told;  // what was wanted when it was last visited
    Instant due;
    std::optional<Instant> unknown_since;
    std::string failure;
    bool is_absent = false;
  };

  [[nodiscard]] policy::Facts facts_of(const std::string& host) const;
  [[nodiscard]] Condition wanted_for(const std::string& host) const;
  std::vector<std::string> choose_hosts();
  Task<> visit(std::string host, Record& record);
  Task<> follow_cordon(std::string host, Node node);
  std::string ask_for_place(const std::string& host, const std::string& reason, bool granted);

  bool cordons_;
  Services services_;
  Api api_;
  std::map<std::string, Record> records_;
};

}  // namespace ibmedic::kubernetes
