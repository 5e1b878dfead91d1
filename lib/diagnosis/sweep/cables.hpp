#pragma once

#include <span>

#include "lib/diagnosis/sweep/checks.hpp"
#include "lib/diagnosis/sweep/known_links.hpp"

namespace ibmedic::fabric {

// Makes a cable's history follow its serials, rather than stay with its ports.
class Cables {
 public:
  // A link that is up, with what its ends have just read.
  struct Plugged {
    KnownLink* link = nullptr;
    std::array<ReadingPtr, 2> readings;
  };

  // All at once, since two cables may have changed places. `links` has those that are down too.
  void follow(std::span<const Plugged> plugged, const KnownLinks& links, double now);

  // Finds the ports that are cabled to another than `links` have, which needs no serial.
  void note_moves(const KnownLinks& links, const Topology& topology, const PortIndex& ports,
                  double now);

  // For a link that is about to be dropped.
  void remove(const KnownLink& link, double now);

  // The cables that were replaced or moved a moment ago.
  [[nodiscard]] std::vector<Finding> changes() const;

  [[nodiscard]] const std::vector<KnownLink>& removed() const { return removed_; }
  void restore(std::vector<KnownLink> removed) { removed_ = std::move(removed); }

 private:
  struct Change {
    Finding finding;
    double time = 0;
  };

  std::optional<KnownLink> take_earlier(const KnownLink& link,
                                        std::span<const KnownLink* const> down);

  std::vector<KnownLink> removed_;  // the oldest first; each is absent since its removal
  std::vector<Change> changes_;
};

}  // namespace ibmedic::fabric
