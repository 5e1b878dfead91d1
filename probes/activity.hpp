#pragma once

#include <memory>

#include "lib/base/time.hpp"

namespace ibmedic::probes {

// Knows when something last went on. For the loop's thread only.
class Activity {
 public:
  // It goes on for as long as the pointer lasts.
  std::shared_ptr<void> begin() {
    return {nullptr, [ended = ended_](void*) { *ended = Clock::now(); }};
  }

  bool since(Instant when) const { return ended_.use_count() > 1 || *ended_ >= when; }

 private:
  std::shared_ptr<Instant> ended_ = std::make_shared<Instant>();
};

}  // namespace ibmedic::probes
