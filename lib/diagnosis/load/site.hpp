#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "lib/diagnosis/observations.hpp"
#include "lib/diagnosis/paths/part.hpp"

// Loading a fabric on request: who sends to whom in each round, and what the rates then show.
namespace ibmedic::diagnosis {
class Membership;
}

namespace ibmedic::load {

struct Port {
  Peer peer;
  std::uint32_t group = 0;  // of ports that reach each other
  std::string kind;         // like ports should be as fast
  bool auxiliary = false;
  bool usable = true;
};

// The ports that have an agent, and what joins them.
struct Site {
  std::shared_ptr<const paths::PathModel> model = std::make_shared<paths::PathModel>();
  std::vector<Port> ports;
  std::vector<paths::Endpoint> endpoints;  // in step with them

  [[nodiscard]] paths::SwitchId leaf_of(paths::EndpointId port) const {
    return model->leaf_of(endpoints[port].place);
  }

  // Appends the trunks of a flow. False where neither the tables nor the topology tell them.
  bool trace(paths::Pair flow, std::vector<paths::Exit>& path) const;

  // 0 where it is not known.
  [[nodiscard]] double gbps_of(paths::ArcId arc) const;
};

// `model` is the membership's own.
Site site_of(const diagnosis::Membership& membership,
             std::shared_ptr<const paths::PathModel> model);

// Flows that run at once. No port sends two, or receives two.
using Round = std::vector<paths::Pair>;

// A flow's outcome has these figures.
inline constexpr const char* kGbps = "gbps";
inline constexpr const char* kBytes = "bytes";
inline constexpr const char* kPings = "pings";
inline constexpr const char* kLostPings = "lost_pings";

struct Flow {
  paths::Pair pair;
  Outcome outcome;
  bool is_retest = false;  // it had much of the fabric to itself

  [[nodiscard]] double figure(const char* name) const {
    const auto found = outcome.figures.find(name);
    return found == outcome.figures.end() ? 0 : found->second;
  }
};

}  // namespace ibmedic::load
