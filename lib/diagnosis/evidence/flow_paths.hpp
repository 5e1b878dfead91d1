#pragma once

#include <array>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "lib/diagnosis/evidence/ping_log.hpp"

namespace ibmedic::diagnosis {

// A router's address. There are far more traces than addresses, so each is kept once.
using HopId = std::uint32_t;
inline constexpr HopId kSilentHop = 0;

class HopAddresses {
 public:
  // What is no IP address, or tells no router from another, counts as silence.
  HopId add(const std::string& address);

  const std::string& operator[](HopId id) const { return texts_[id]; }
  HopId size() const { return texts_.size(); }

 private:
  std::vector<std::string> texts_ = {""};
  std::unordered_map<std::string, HopId> ids_;
};

// The latest trace of a flow.
struct FlowPath {
  PortId peer = 0;
  Flow flow = 0;
  bool exact = false;
  std::uint8_t length = 0;
  std::array<HopId, kMostHops> routers{};
  Instant since;  // it has gone this way
  Instant traced;

  std::span<const HopId> hops() const { return std::span(routers).first(length); }

  // Two traces agree. The same one, told again, differs in its time by less.
  bool is_confirmed() const { return traced - since > 5s; }
};

// Those of the flows that one port sends on.
class FlowPaths {
 public:
  enum class Change : std::uint8_t { kNone, kLearned, kMoved };

  Change take(FlowPath path);

  // Null where it has not been traced.
  const FlowPath* find(PortId peer, Flow flow) const;

  std::span<const FlowPath> all() const { return paths_; }

 private:
  std::vector<FlowPath> paths_;  // by peer and flow
};

}  // namespace ibmedic::diagnosis
