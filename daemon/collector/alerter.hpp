#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "daemon/collector/round_result.hpp"
#include "lib/async/worker.hpp"
#include "lib/config/config.hpp"

namespace ibmedic::collector {

// Keeps each Alertmanager up to date, apart from the others. For the event loop; it lasts as long
// as the process.
class Alerter {
 public:
  // It keeps the reference. Throws InputError where the credentials cannot be read.
  void start(const Config& config, const Executor& executor,
             const std::shared_ptr<const RoundResult>& result);

  // One for each that is not taking them.
  [[nodiscard]] std::vector<std::string> notes() const;

 private:
  Task<> keep_posting(Url url, const std::shared_ptr<const RoundResult>& result);

  std::string page_url_;
  std::string credentials_;
  Worker resolver_{4};
  std::map<std::string, std::string> failures_;  // by server
};

}  // namespace ibmedic::collector
