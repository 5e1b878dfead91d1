#include "daemon/protocol/calls.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "lib/base/text.hpp"

namespace ibmedic::protocol {
namespace {

constexpr Duration kDialLimit = 3s;
constexpr Duration kAnswerLimit = 15s;

Task<Message> ask(net::Cluster cluster, HostPort collector, Message request) {
  const auto connection =
      co_await cluster.dial(collector.host, collector.port, Clock::now() + kDialLimit);
  const auto* document = std::get_if<DocumentRequest>(&request);
  const bool is_bundle = document != nullptr && document->kind == DocumentRequest::Kind::kBundle;
  co_return co_await exchange(connection.channel, std::move(request),
                              is_bundle ? kBundleLimit : kAnswerLimit);
}

Task<Message> ask_first(Collectors collectors, net::Cluster cluster, Message request) {
  std::vector<std::string> failures;
  for (const HostPort& collector : collectors) {
    try {
      co_return co_await ask(cluster, collector, request);
    } catch (const net::NetError& error) {
      failures.emplace_back(error.what());
    }
  }
  throw Error(fmt::format("no collector answers: {}", fmt::join(failures, "; ")));
}

Task<> tell(net::Cluster cluster, HostPort collector, Message request, Done& all,
            std::vector<std::string>& failures) {
  try {
    for (std::string& line : expect<Done>(co_await ask(cluster, collector, request)).lines) {
      if (std::ranges::count(all.lines, line) == 0) {
        all.lines.push_back(std::move(line));
      }
    }
  } catch (const Error& error) {
    failures.emplace_back(error.what());
  }
}

// Side by side, so that one that stalls keeps the news from no other.
Task<Done> tell_all(Collectors collectors, net::Cluster cluster, Message request) {
  Done all;
  std::vector<std::string> failures;
  std::vector<Task<>> tasks;
  tasks.reserve(collectors.size());
  for (const HostPort& collector : collectors) {
    tasks.push_back(tell(cluster, collector, request, all, failures));
  }
  co_await run_together(std::move(tasks));
  if (!failures.empty()) {
    throw Error(fmt::format(
        "{}{}",
        failures.size() < collectors.size() ? "only some collectors have made the change: " : "",
        fmt::join(failures, "; ")));
  }
  co_return all;
}

}  // namespace

Task<Message> exchange(net::ChannelPtr channel, Message request, Duration patience,
                       OnProgress on_progress) {
  Instant deadline = Clock::now() + patience;
  try {
    co_await channel->send(encode(request), deadline);
  } catch (const net::NetError&) {
    // The other side may have hung up after a refusal, which is still there to read.
    if (Clock::now() >= deadline) {
      throw;
    }
  }
  while (true) {
    Message message = decode(co_await channel->receive(deadline));
    if (const auto* refusal = std::get_if<Refusal>(&message)) {
      throw Refused(printable(refusal->why));
    }
    const auto* progress = std::get_if<Progress>(&message);
    if (progress == nullptr) {
      co_return message;
    }
    if (on_progress) {
      on_progress(progress->step);
      deadline = Clock::now() + patience;
    }
  }
}

Task<> answer_request(net::ChannelPtr channel, Duration patience,
                      std::function<Task<Message>(Message)> answer) {
  std::string request;
  std::optional<net::TooLarge> unread;
  try {
    request = co_await channel->receive(Clock::now() + patience);
  } catch (const net::TooLarge& error) {
    unread = error;
  }
  if (unread) {
    co_await channel->send(encode(Refusal{unread->what()}), Clock::now() + kAnswerLimit);
    throw net::NetError(unread->what());
  }
  std::string reply;
  try {
    reply = encode(co_await answer(decode(std::exchange(request, {}))));
  } catch (const Error& error) {
    reply = encode(Refusal{error.what()});
  }
  co_await channel->send(std::move(reply), Clock::now() + kAnswerLimit);
}

Task<Message> ask_collectors(Collectors collectors, net::Cluster cluster, Message request) {
  if (collectors.empty()) {
    throw Error(R"(no collector is configured: set collectors = ["HOST"])");
  }
  // A drain is granted by one collector. All hear that it was, and that it is over.
  const auto* drain = std::get_if<DrainRequest>(&request);
  if (is_question(request) || (drain != nullptr && !drain->reason.empty() && !drain->granted)) {
    co_return co_await ask_first(collectors, cluster, request);
  }
  co_return co_await tell_all(collectors, cluster, request);
}

}  // namespace ibmedic::protocol
