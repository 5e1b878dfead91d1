#pragma once

#include <nlohmann/json.hpp>
#include <string>

#include "lib/base/time.hpp"
#include "lib/diagnosis/policy/drain.hpp"

// What ibmedic reads of a Node, and writes to it.
namespace ibmedic::kubernetes {

// RDMAFabricFault.
struct Condition {
  std::string status;  // "True", "False" or "Unknown"; empty where the node lacks it
  std::string reason;
  std::string message;

  // The figures in a message change all the time, and are no change of state.
  [[nodiscard]] bool is_like(const Condition& other) const {
    return status == other.status && reason == other.reason;
  }
};

// `absence` says why a host with no fault is not known to be healthy; empty where it is.
Condition condition_for(policy::Facts facts, const std::string& absence);

class Node {
 public:
  // Throws nlohmann's exceptions where it is no Node.
  explicit Node(const nlohmann::json& document);

  [[nodiscard]] const Condition& condition() const { return condition_; }
  [[nodiscard]] policy::NodeState state() const;

  // Someone has ended ibmedic's cordon by hand.
  [[nodiscard]] bool has_stale_mark() const { return is_marked_ && !is_cordoned_; }

  // Conditions merge by their type, so those of others stay.
  [[nodiscard]] nlohmann::json set_condition(const Condition& wanted, UnixTime now) const;

  // An empty reason ends the cordon. Either is refused where the node has changed since.
  [[nodiscard]] nlohmann::json set_cordon(const std::string& reason) const;

  [[nodiscard]] nlohmann::json event(bool warns, const std::string& reason,
                                     const std::string& message, UnixTime now) const;

 private:
  std::string name_;
  std::string version_;
  bool is_cordoned_;
  bool is_marked_;
  Condition condition_;
};

}  // namespace ibmedic::kubernetes
