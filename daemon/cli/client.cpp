#include "daemon/cli/client.hpp"

#include <fmt/format.h>

#include <boost/asio/post.hpp>

#include "lib/report/json.hpp"

namespace ibmedic::cli {
namespace {

using protocol::Message;

// It may outlive its caller, so has a configuration of its own.
Task<Message> reach_collectors(Config config, Message request, Duration patience) {
  std::string no_agent;
  try {
    co_return co_await ask_agent(config, request, patience);
  } catch (const protocol::Refused&) {
    throw;
  } catch (const Error& error) {
    no_agent = error.what();
  }
  std::optional<net::Cluster> cluster;
  try {
    cluster.emplace(net::Secrets::load_keys(config.key_file));
  } catch (const Error& error) {
    throw Error(fmt::format("{}, and the key cannot be read ({})", no_agent, error.what()));
  }
  co_return co_await protocol::ask_collectors(config.collectors, *cluster, std::move(request));
}

// It outlives the wait where the collectors take too long.
struct Errand {
  std::optional<Message> answer;
  std::exception_ptr failure = std::make_exception_ptr(Error("no collector answers in time"));
  Signal ended;
};

Task<> run_errand(std::shared_ptr<Errand> errand, Task<Message> asking) {
  try {
    errand->answer = co_await std::move(asking);
  } catch (const Error&) {
    errand->failure = std::current_exception();
  }
  asio::post(co_await asio::this_coro::executor, [errand] { errand->ended.notify(); });
}

Task<> keep_answer(Task<Message> asking, Message& answer) { answer = co_await std::move(asking); }

}  // namespace

Task<Message> ask_agent(const Config& config, Message request, Duration patience,
                        protocol::OnProgress on_progress) {
  const Instant deadline = Clock::now() + patience;
  net::ChannelPtr channel;
  try {
    channel = co_await net::dial_local(config.agent.socket, deadline);
  } catch (const net::NetError& error) {
    throw Error(fmt::format("no agent runs here ({}: {})", config.agent.socket, error.what()));
  }
  try {
    co_return co_await protocol::exchange(channel, std::move(request), deadline - Clock::now(),
                                          std::move(on_progress));
  } catch (const net::NetError& error) {
    throw Error(fmt::format("the local agent does not answer ({})", error.what()));
  }
}

Task<Message> await_collectors(const Config& config, Message request, Duration patience) {
  const auto errand = std::make_shared<Errand>();
  const Instant deadline = Clock::now() + patience;
  spawn(co_await asio::this_coro::executor,
        run_errand(errand, reach_collectors(config, std::move(request), patience * 2 / 3)));
  co_await errand->ended.wait_until(deadline);
  if (!errand->answer) {
    std::rethrow_exception(errand->failure);
  }
  co_return std::move(*errand->answer);
}

Message ask_collectors(const Config& config, const Message& request, Duration patience) {
  Message answer;
  run_loop(keep_answer(await_collectors(config, request, patience), answer));
  return answer;
}

Report fetch_report(const Config& config) {
  return parse_report(protocol::expect<protocol::ReportReply>(
                          ask_collectors(config, protocol::ReportRequest{}, 20s))
                          .json);
}

std::string fetch_document(const Config& config, const protocol::DocumentRequest& request,
                           Duration patience) {
  return protocol::expect<protocol::ReportReply>(ask_collectors(config, request, patience)).json;
}

protocol::Done tell_collectors(const Config& config, const Message& request, Duration patience) {
  return protocol::expect<protocol::Done>(ask_collectors(config, request, patience));
}

std::uint32_t whole_seconds(const std::string& duration) {
  const auto seconds = std::chrono::ceil<std::chrono::seconds>(parse_duration(duration));
  return std::min<std::int64_t>(seconds.count(), UINT32_MAX);
}

std::string proof_of_key(const Config& config) {
  try {
    return net::Secrets::load_keys(config.key_file).proof();
  } catch (const InputError&) {
    return "";
  }
}

}  // namespace ibmedic::cli
