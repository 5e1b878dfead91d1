#pragma once

#include <memory>

#include "lib/async/task.hpp"

namespace ibmedic::probes {

// Lets one in at a time. For the loop's thread only.
class Turnstile {
 public:
  // The turn lasts as long as the pointer, which is null at the deadline.
  Task<std::shared_ptr<void>> enter(Instant deadline) {
    while (!turn_.expired()) {
      if (!co_await freed_.wait_until(deadline)) {
        co_return nullptr;
      }
    }
    const std::shared_ptr<void> turn(this, [freed = freed_](void*) mutable { freed.notify(); });
    turn_ = turn;
    co_return turn;
  }

 private:
  std::weak_ptr<void> turn_;
  Signal freed_;
};

}  // namespace ibmedic::probes
