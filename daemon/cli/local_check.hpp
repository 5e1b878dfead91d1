#pragma once

#include <sys/types.h>

#include "lib/async/task.hpp"
#include "lib/config/config.hpp"

namespace ibmedic::cli {

// The probes of `check` that run as the caller, under the caller's limits. A verbs call cannot be
// cancelled, so they run in a child process, which is left behind if it hangs.
class LocalCheck {
 public:
  // Starts the child, so it must come before any thread. With `ranks`, it also tries what a job
  // with so many ranks on this host would take.
  explicit LocalCheck(const Config& config, int ranks = 0);
  LocalCheck(const LocalCheck&) = delete;
  LocalCheck& operator=(const LocalCheck&) = delete;
  ~LocalCheck();

  // Its scope says how many ports were tested, and its coverage how many are in service.
  Task<Report> collect(Instant deadline);

 private:
  Finding unfinished(std::string_view how, const std::string& step) const;

  std::string host_;
  pid_t child_ = -1;
  int socket_ = -1;
};

}  // namespace ibmedic::cli
