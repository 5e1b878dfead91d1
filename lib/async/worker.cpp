#include "lib/async/worker.hpp"

#include <atomic>
#include <boost/asio/post.hpp>
#include <condition_variable>
#include <deque>
#include <list>
#include <mutex>
#include <thread>

namespace ibmedic {

struct Worker::Queue {
  void drain() {
    constexpr auto kLinger = 3s;
    std::unique_lock lock(mutex);
    while (filled.wait_for(lock, kLinger, [this] { return !calls.empty(); })) {
      std::function<void()> call = std::move(calls.front());
      calls.pop_front();
      const auto place = running.insert(running.end(), Clock::now());
      lock.unlock();
      call();
      call = nullptr;  // what it held may post again as it goes
      lock.lock();
      running.erase(place);
    }
    --threads;
  }

  std::size_t max_threads = 1;
  std::mutex mutex;
  std::condition_variable filled;
  std::deque<std::function<void()>> calls;
  std::size_t threads = 0;
  std::list<Instant> running;  // when each call began
};

Worker::Worker(std::size_t max_threads) : queue_(std::make_shared<Queue>()) {
  queue_->max_threads = max_threads;
}

void Worker::post(std::function<void()> call) const {
  const std::lock_guard lock(queue_->mutex);
  queue_->calls.push_back(std::move(call));
  if (queue_->threads <
      std::min(queue_->max_threads, queue_->running.size() + queue_->calls.size())) {
    std::thread([queue = queue_] { queue->drain(); }).detach();
    ++queue_->threads;
  }
  queue_->filled.notify_one();
}

Instant Worker::busy_since() const {
  const std::lock_guard lock(queue_->mutex);
  return queue_->running.empty() ? Clock::now() : queue_->running.front();
}

Task<> Worker::await_call(std::string what, std::function<void()> call, Duration limit) const {
  struct Progress {
    std::atomic<bool> abandoned = false;
    std::atomic<bool> done = false;
    std::exception_ptr failure;
    Signal ended;
  };
  constexpr std::size_t kMaxWaiting = 1024;
  if (const std::lock_guard lock(queue_->mutex); queue_->calls.size() >= kMaxWaiting) {
    throw TimeoutError(what + " cannot start: earlier calls have not returned");
  }
  const auto progress = std::make_shared<Progress>();
  post([progress, call = std::move(call), executor = co_await asio::this_coro::executor] {
    try {
      if (!progress->abandoned) {
        call();
      }
    } catch (...) {
      progress->failure = std::current_exception();
    }
    progress->done = true;
    asio::post(executor, [progress] { progress->ended.notify(); });
  });
  if (!co_await progress->ended.wait_until(Clock::now() + limit) && !progress->done) {
    // If the whole process was stopped, the call has had no time to run yet.
    co_await progress->ended.wait_until(Clock::now() + limit / 10);
  }
  if (!progress->done) {
    progress->abandoned = true;
    throw TimeoutError(what + " did not return within " + format_duration(limit));
  }
  if (progress->failure) {
    std::rethrow_exception(std::exchange(progress->failure, nullptr));
  }
}

}  // namespace ibmedic
