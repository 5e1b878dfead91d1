#pragma once

#include <array>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "lib/diagnosis/detect/link/link_health.hpp"

// What successive sweeps have shown of each cable. Times are in seconds since 1970.
namespace ibmedic::fabric {

struct KnownEnd {
  LinkEnd label;
  bool is_switch = false;
  std::optional<PortCounters> reading;
  double read_at = 0;
  Lid lid = 0;  // the last that it had

  [[nodiscard]] PortKey key() const {
    return {.guid = label.guid, .port = static_cast<PortNumber>(label.port)};
  }
};

struct Absence {
  double since = 0;
  bool own_fault = false;  // each sweep saw this cable down, rather than a switch gone or silent
  bool far_end_alive = false;               // throughout, so that it was no reboot
  std::vector<std::string> crossing_hosts;  // by the routes from before
  bool by_command = false;
};

struct KnownLink {
  std::array<KnownEnd, 2> ends;  // in the order of a report's subject
  std::optional<Absence> absence;
  LinkHistory history;
  double booting_until = 0;  // firmware, boot loader and driver each restart a host's link
  bool up = false;           // in the last sweep
  bool restored = false;     // and not seen since: a down in between may have been a reboot

  [[nodiscard]] Subject subject() const { return subject_of({ends[0].label, ends[1].label}); }
  [[nodiscard]] bool is_trunk() const { return ends[0].is_switch; }
};

using LinkKey = std::pair<PortKey, PortKey>;  // the lesser first
using KnownLinks = std::map<LinkKey, KnownLink>;

inline LinkKey link_key(PortKey a, PortKey b) { return a < b ? LinkKey{a, b} : LinkKey{b, a}; }

// A cable that no sweep finds any more.
struct AbsentLink {
  Subject subject;
  std::array<Lid, 2> lids{};
  double since = 0;
  bool removed = false;  // its ports have other cables
};

struct SavedLinks {
  KnownLinks links;
  std::vector<KnownLink> removed;  // cables that were taken out of their ports, with their records
  KnownLinks forgotten;            // links that the operator has said are gone on purpose
};

// Versioned text, which changes only each ten minutes while nothing happens to the fabric.
std::string save_links(const KnownLinks& links, const std::vector<KnownLink>& removed,
                       const KnownLinks& forgotten);
SavedLinks restore_links(std::string_view text);  // throws Error

}  // namespace ibmedic::fabric
