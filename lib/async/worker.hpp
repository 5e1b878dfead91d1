#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <type_traits>

#include "lib/async/task.hpp"

namespace ibmedic {

// Runs calls that block on threads of its own, which exist only while there is work. Copies share
// the threads. Each adapter has a worker, so that a stuck one holds up no other.
class Worker {
 public:
  static constexpr Duration kLimit = 10s;

  explicit Worker(std::size_t max_threads);

  // Throws TimeoutError after `limit`. The call cannot be cancelled and then runs on unwatched, so
  // it must own all that it uses.
  template <typename Call, typename Result = std::invoke_result_t<Call>>
  Task<Result> run(std::string what, Call call, Duration limit = kLimit) const {
    if constexpr (std::is_void_v<Result>) {
      co_await await_call(std::move(what), std::move(call), limit);
    } else {
      const auto result = std::make_shared<std::optional<Result>>();
      co_await await_call(
          std::move(what), [result, call = std::move(call)] { result->emplace(call()); }, limit);
      co_return std::move(**result);
    }
  }

  // Makes an object whose destructor may block, and so runs here when its last user lets go.
  template <typename Object, typename... Arguments>
  std::shared_ptr<Object> make(Arguments&&... arguments) const {
    return {new Object(std::forward<Arguments>(arguments)...),
            [worker = *this](Object* object) { worker.post([object] { delete object; }); }};
  }

  void post(std::function<void()> call) const;

  // When the oldest call that still runs began; now where none does.
  Instant busy_since() const;

 private:
  Task<> await_call(std::string what, std::function<void()> call, Duration limit) const;

  struct Queue;
  std::shared_ptr<Queue> queue_;
};

}  // namespace ibmedic
