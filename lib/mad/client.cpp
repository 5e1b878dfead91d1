#include "lib/mad/client.hpp"

#include <algorithm>
#include <deque>
#include <unordered_map>
#include <utility>

#include "lib/base/error.hpp"
#include "lib/base/time.hpp"

namespace ibmedic::mad {
namespace {

constexpr auto kPollStep = 50ms;
constexpr std::size_t kMaxRemembered = 200'000;

std::string address_of(const Request& request) {
  return request.route == Route::kDirected
             ? "/" + request.path
             : (request.route == Route::kVendor ? "v" : "") + std::to_string(request.lid);
}

std::size_t window_of(Route route) {
  return route == Route::kVendor        ? Client::kVendorWindow
         : route == Route::kPerformance ? Client::kPerformanceWindow
                                        : Client::kSubnetWindow;
}

int patience_of(Route route, bool stranger) {
  if (route == Route::kVendor) {
    return stranger ? Client::kVendorPatienceWithStrangers : Client::kVendorPatience;
  }
  return stranger ? Client::kPatienceWithStrangers : Client::kPatience;
}

}  // namespace

class Client::Batch {
 public:
  Batch(Client& client, std::span<const Request> requests)
      : client_(client), requests_(requests), replies_(requests.size()) {
    for (std::size_t index = 0; index < requests.size(); ++index) {
      const auto [entry, fresh] = targets_.try_emplace(address_of(requests[index]));
      if (fresh) {
        entry->second.address = entry->first;
        ready_.push_back(&entry->second);
      }
      entry->second.requests.push_back(index);
      window_ = std::min(window_, window_of(requests[index].route));
    }
  }

  std::vector<Reply> run() {
    while (!ready_.empty() || !flights_.empty()) {
      if (client_.stop_.stop_requested()) {
        throw Error("the sweep was stopped");
      }
      while (flights_.size() < window_ && !ready_.empty()) {
        launch_next();
      }
      if (const auto arrival = client_.wire_.receive(kPollStep)) {
        land(arrival->id, arrival->reply);
      } else if (Clock::now() > flights_.front().deadline) {
        land(flights_.front().id, {});
      }
    }
    return std::move(replies_);
  }

 private:
  struct Target {
    std::string address;
    std::vector<std::size_t> requests;
    std::size_t done = 0;
    int silences = 0;
  };

  struct Flight {
    std::uint32_t id = 0;
    Target* target = nullptr;
    Instant deadline;
  };

  void launch_next() {
    Target* target = ready_.front();
    ready_.pop_front();
    const Request& request = requests_[target->requests[target->done]];
    // The kernel reports a time-out. This is for when it does not, as while a device resets.
    const Instant deadline = Clock::now() + (2 * timeout_of(request.route));
    flights_.push_back({.id = ++client_.last_id_, .target = target, .deadline = deadline});
    client_.wire_.send(client_.last_id_, request);
  }

  void land(std::uint32_t id, const Reply& reply) {
    const auto flight = std::ranges::find(flights_, id, &Flight::id);
    if (flight == flights_.end()) {
      return;  // too late: it was given up, or sent again
    }
    Target& target = *flight->target;
    flights_.erase(flight);
    if (reply.busy) {
      client_.answering_.insert(target.address);
    }
    if (reply.outcome != Outcome::kSilent) {
      Reply& stored = replies_[target.requests[target.done++]] = reply;
      stored.attempts = std::exchange(target.silences, 0) + 1;
      client_.answering_.insert(target.address);
    } else if (++target.silences >= patience_of(requests_[target.requests[0]].route,
                                                !client_.answering_.contains(target.address))) {
      client_.answering_.erase(target.address);
      return;  // its other requests stay silent, unsent
    }
    if (target.done < target.requests.size()) {
      ready_.push_back(&target);
    }
  }

  Client& client_;
  std::span<const Request> requests_;
  std::vector<Reply> replies_;
  std::size_t window_ = kVendorWindow;
  std::unordered_map<std::string, Target> targets_;
  std::deque<Target*> ready_;
  std::vector<Flight> flights_;  // oldest first
};

std::vector<Reply> Client::ask(std::span<const Request> requests) {
  if (answering_.size() > kMaxRemembered) {
    answering_.clear();
  }
  return Batch(*this, requests).run();
}

}  // namespace ibmedic::mad
