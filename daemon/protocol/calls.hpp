#pragma once

#include <functional>

#include "daemon/protocol/messages.hpp"
#include "lib/config/config.hpp"
#include "lib/net/channel.hpp"

namespace ibmedic::protocol {

// The other side understood, and said no.
class Refused : public Error {
 public:
  using Error::Error;
};

// That of a large fabric takes long to make.
inline constexpr Duration kBundleLimit = 5min;

using OnProgress = std::function<void(const std::string&)>;

// Sends a request and awaits its answer, for `patience` after each sign of progress. Throws Error.
Task<Message> exchange(net::ChannelPtr channel, Message request, Duration patience,
                       OnProgress on_progress = nullptr);

template <typename Answer>
Answer expect(Message message) {
  auto* answer = std::get_if<Answer>(&message);
  if (answer == nullptr) {
    throw Error("the answer is not the one that was asked for");
  }
  return std::move(*answer);
}

// Reads one request, and sends what `answer` returns, or the Error that it throws as a Refusal.
Task<> answer_request(net::ChannelPtr channel, Duration patience,
                      std::function<Task<Message>(Message)> answer);

using Collectors = std::vector<HostPort>;

// A question goes to the first collector that answers. A change goes to each, and throws unless all
// have made it.
Task<Message> ask_collectors(Collectors collectors, net::Cluster cluster, Message request);

}  // namespace ibmedic::protocol
