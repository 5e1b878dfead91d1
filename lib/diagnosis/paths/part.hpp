#pragma once

#include <compare>
#include <cstdint>
#include <optional>

#include "lib/diagnosis/paths/endpoint.hpp"
#include "lib/diagnosis/paths/path_model.hpp"
#include "lib/report/finding.hpp"

namespace ibmedic::paths {

// Something that can be blamed, by its indices. They hold for one model and one list of endpoints;
// a Subject names the same thing for good.
struct Part {
  enum class Kind : std::uint8_t { kOwnCable, kTrunk, kSwitch, kPair, kFabric };

  Kind kind = Kind::kFabric;
  std::uint32_t id = 0;     // an EndpointId, a LinkId, a SwitchId, or a pair's lower EndpointId
  std::uint32_t other = 0;  // a pair's higher EndpointId

  auto operator<=>(const Part&) const = default;
};

Subject subject_of(const PathModel& model, Endpoints endpoints, const Part& part);

// The cable or switch that a subject names; no value for other subjects, or where it is gone.
std::optional<Part> find_part(const PathModel& model, Endpoints endpoints, const Subject& subject);

// What one of them leaves unknown does not tell them apart.
bool same_end(const LinkEnd& a, const LinkEnd& b);

// Whether two subjects name one thing. A link's ends may come in either order, and a host's own
// link may be given by the host's end alone.
bool same_subject(const Subject& a, const Subject& b);

// Whether a link subject has an end on a switch subject.
bool is_cable_of(const Subject& link, const Subject& owner);

}  // namespace ibmedic::paths
