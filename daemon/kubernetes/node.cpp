#include "daemon/kubernetes/node.hpp"

#include <fmt/chrono.h>
#include <fmt/format.h>

#include <cctype>

#include "lib/base/text.hpp"

namespace ibmedic::kubernetes {
namespace {

using Json = nlohmann::json;
using Pointer = Json::json_pointer;

constexpr const char* kType = "RDMAFabricFault";
constexpr const char* kMark = "ibmedic/cordon";

std::string timestamp(UnixTime time) { return fmt::format("{:%FT%TZ}", fmt::gmtime(time)); }

// "link_down" is "LinkDown".
std::string reason_of(std::string_view code) {
  std::string reason;
  for (const std::string_view word : split(code, '_')) {
    reason += word.empty()
                  ? ""
                  : static_cast<char>(std::toupper(word.front())) + std::string(word.substr(1));
  }
  return reason;
}

}  // namespace

Condition condition_for(policy::Facts facts, const std::string& absence) {
  // What the policy would do with no cap to heed.
  facts.state = policy::NodeState::kOutOfService;
  facts.observe_only = false;
  const policy::Decision decision = policy::decide(facts);
  if (decision.verdict == policy::Decision::Verdict::kDrain) {
    return {"True", reason_of(decision.reason.substr(0, decision.reason.find(':'))),
            decision.reason};
  }
  if (!absence.empty()) {
    return {"Unknown", "NotChecked", absence};
  }
  if (decision.verdict == policy::Decision::Verdict::kKeep) {
    return {facts.awaits_proof ? "True" : "False",
            facts.awaits_proof ? "AwaitsProof" : "JobsAllowed", decision.reason};
  }
  return {"False", "NoFault",
          facts.uses_fabric ? "Its probes find no fault that keeps it from jobs."
                            : "It has no RDMA port in use."};
}

Node::Node(const Json& document)
    : name_(document.at(Pointer("/metadata/name"))),
      version_(document.at(Pointer("/metadata/resourceVersion"))),
      is_cordoned_(document.value(Pointer("/spec/unschedulable"), false)),
      is_marked_(document.contains(Pointer("/metadata/annotations") / kMark)) {
  for (const Json& one : document.value(Pointer("/status/conditions"), Json::array())) {
    if (one.value("type", "") == kType) {
      condition_ = {one.value("status", ""), one.value("reason", ""), one.value("message", "")};
    }
  }
}

policy::NodeState Node::state() const {
  return !is_cordoned_ ? policy::NodeState::kInService
         : is_marked_  ? policy::NodeState::kDrained
                       : policy::NodeState::kOutOfService;
}

Json Node::set_condition(const Condition& wanted, UnixTime now) const {
  Json condition = {{"type", kType},
                    {"status", wanted.status},
                    {"reason", wanted.reason},
                    {"message", wanted.message},
                    {"lastHeartbeatTime", timestamp(now)}};
  if (wanted.status != condition_.status) {
    condition["lastTransitionTime"] = timestamp(now);
  }
  Json patch;
  patch["status"]["conditions"].push_back(std::move(condition));
  return patch;
}

Json Node::set_cordon(const std::string& reason) const {
  Json patch;
  patch["metadata"]["resourceVersion"] = version_;
  patch["metadata"]["annotations"][kMark] = reason.empty() ? Json() : Json(reason);
  patch["spec"]["unschedulable"] = !reason.empty();
  return patch;
}

Json Node::event(bool warns, const std::string& reason, const std::string& message,
                 UnixTime now) const {
  // As the kubelet does, it gives the node's name for its UID, which `kubectl describe` looks for.
  return {{"metadata", {{"generateName", name_ + '-'}}},
          {"involvedObject", {{"kind", "Node"}, {"name", name_}, {"uid", name_}}},
          {"type", warns ? "Warning" : "Normal"},
          {"reason", reason},
          {"message", message},
          {"source", {{"component", "ibmedic"}}},
          {"firstTimestamp", timestamp(now)},
          {"lastTimestamp", timestamp(now)},
          {"count", 1}};
}

}  // namespace ibmedic::kubernetes
