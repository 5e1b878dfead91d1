// A peer that holds the cluster's key, and does to one agent what a test or a benchmark asks. It is
// made of the product's own probes.

#include <fmt/format.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "daemon/agent/peer_calls.hpp"
#include "lib/config/config.hpp"
#include "probes/connect.hpp"
#include "probes/connect_cm.hpp"
#include "probes/datagram.hpp"
#include "probes/retry.hpp"
#include "probes/rnr.hpp"
#include "probes/transfer.hpp"

namespace ibmedic::lab {
namespace {

using probes::Datagram;
using probes::Purpose;
using probes::RcConnection;
using probes::Target;

constexpr const char* kUsage = R"(usage: lab_peer HOST COMMAND
  cycles N          N new connections, each with one probe; again at each SIGHUP
  access            what each kind of link lets this peer do to the agent's memory
  load N WINDOW     N ping-pongs, with WINDOW of them outstanding
  stray N           N datagrams that the agent must ignore)";

constexpr Duration kPatience = 30s;

void say(const std::string& line) {
  fmt::print("{}\n", line);
  static_cast<void>(std::fflush(stdout));
}

Task<Outcome> cycle(const Target& target, probes::TransferBuffers& buffer, int number) {
  switch (number % 5) {
    case 0:
      return probes::probe_connect(target, kPatience);
    case 1:
      return probes::probe_retry(target);
    case 2:
      return probes::probe_rnr(target);
    case 3:
      return probes::probe_connect_cm(target, kPatience);
    default:
      return probes::probe_transfer(target, buffer,
                                    {.largest = 16, .stall = kPatience, .requested = true});
  }
}

// A probe that is skipped, as when the agent's own transfer has the buffer, does not count.
Task<> cycles(Target target, int count) {
  constexpr int kSideBySide = 3;
  Interrupts interrupts(co_await asio::this_coro::executor);
  probes::TransferBuffers buffer;
  do {
    int begun = 0;
    int skipped = 0;
    const auto work = [&]() -> Task<> {
      while (begun < count + skipped) {
        const Outcome outcome = co_await cycle(target, buffer, begun++);
        if (outcome.failed() || (outcome.result == Result::kSkipped && ++skipped > count / 5)) {
          count = 0;
          throw Error(fmt::format("{}: {}", to_string(outcome.probe), outcome.detail));
        }
      }
    };
    std::vector<Task<>> tasks(kSideBySide);
    std::ranges::generate(tasks, std::ref(work));
    co_await run_together(std::move(tasks));
    say("done");
  } while (co_await interrupts.next() == SIGHUP);
}

Task<bool> succeeds(RcConnection& link, ibv_wr_opcode opcode) {
  try {
    co_await link.perform("a request", rdma::rdma_request(opcode, link.remote_memory()), 8,
                          kPatience);
  } catch (const probes::ProbeFailure&) {
    co_return false;
  }
  co_return true;
}

Task<const char*> fate_of_buffer(RcConnection& link) {
  for (const Instant end = Clock::now() + kPatience; Clock::now() < end;
       co_await sleep_for(100ms)) {
    if (!co_await succeeds(link, IBV_WR_RDMA_WRITE)) {
      co_return "gone";
    }
  }
  co_return "open";
}

Task<> show_access(Target target) {
  const std::map<std::string, Purpose> purposes = {{"connect", Purpose::kConnect},
                                                   {"deaf", Purpose::kDeaf},
                                                   {"retry", Purpose::kRetry},
                                                   {"rnr", Purpose::kRnrOnce},
                                                   {"transfer", Purpose::kTransfer}};
  for (const auto& [name, purpose] : purposes) {
    std::string line = name + ":";
    for (const ibv_wr_opcode opcode : {IBV_WR_RDMA_WRITE, IBV_WR_RDMA_READ}) {
      const auto link = co_await RcConnection::open(target, purpose, {});
      if (co_await succeeds(*link, opcode)) {
        line += opcode == IBV_WR_RDMA_WRITE ? " write" : " read";
      }
    }
    say(line);
  }
  auto link = co_await RcConnection::open(target, Purpose::kTransfer, {});
  link->end_session();
  say(fmt::format("after its session: {}", co_await fate_of_buffer(*link)));
  link = co_await RcConnection::open(target, Purpose::kTransfer, {.lasts = 1s});
  say(fmt::format("after its time: {}", co_await fate_of_buffer(*link)));
}

// A UD QP that sends to the agent's. Its calls block.
class Datagrams {
 public:
  explicit Datagrams(const Target& target)
      : peer_(target.peer),
        own_(target.port->info.address),
        queues_(target.port->device, target.port->info, {IBV_QPT_UD, kSlots, kSlots},
                (kSlots + 1) * kSlotBytes) {
    ibv_ah_attr vector = rdma::make_address_vector(target.port->info, peer_.address, {}, 0);
    address_ = rdma::own(ibv_create_ah(target.port->device->pd(), &vector), "ibv_create_ah");
    queues_.qp.start_datagrams();
    for (std::size_t slot = 0; slot < kSlots; ++slot) {
      expect(slot);
    }
  }

  Datagram ping() const { return {.from = 1, .to = peer_.epoch, .lid = own_.lid, .gid = own_.gid}; }

  // All sends share these bytes.
  rdma::Bytes payload() const {
    return queues_.buffer.bytes().subspan(kSlots * kSlotBytes, kSmallProbeBytes);
  }

  void send(std::size_t size = kSmallProbeBytes) {
    while (queues_.send_cq->poll()) {
    }
    rdma::post_send(queues_.qp.get(), 0, queues_.buffer.piece(kSlots * kSlotBytes, size),
                    rdma::datagram_request(address_.get(), peer_.qpn));
  }

  bool receive(Duration patience) {
    const auto arrival = queues_.cq.wait_until(Clock::now() + patience);
    if (arrival) {
      expect(arrival->id);
    }
    return arrival && arrival->ok();
  }

 private:
  static constexpr std::uint32_t kSlots = 128;
  static constexpr std::size_t kSlotBytes = 256;

  void expect(std::size_t slot) {
    rdma::post_receive(queues_.qp.get(), slot, queues_.buffer.piece(slot * kSlotBytes, kSlotBytes));
  }

  Peer peer_;
  PortAddress own_;
  rdma::QueueSet queues_;
  rdma::Handle<ibv_ah> address_;
};

void load(Datagrams& datagrams, int count, int window) {
  probes::encode(datagrams.ping(), datagrams.payload());
  for (int sent = 0, answered = 0; answered < count; ++answered) {
    for (; sent < std::min(count, answered + window); ++sent) {
      datagrams.send();
    }
    if (!datagrams.receive(kPatience)) {
      throw Error("a ping was not answered");
    }
  }
}

void stray(Datagrams& datagrams, int count) {
  const auto from = [&](std::array<std::uint8_t, 4> ip) {
    Datagram ping = datagrams.ping();
    std::ranges::copy(ip, ping.gid.end() - ip.size());
    return ping;
  };
  Datagram misaddressed = datagrams.ping();
  ++misaddressed.to;
  Datagram unasked = datagrams.ping();
  unasked.reply = unasked.damaged = unasked.leaving = true;
  for (int number = 0; number < count; ++number) {
    unasked.sequence = number;
    const std::array kinds = {misaddressed,
                              unasked,
                              from({224, 0, 0, 1}),
                              from({0, 0, 0, 0}),
                              from({127, 0, 0, 1}),
                              from({192, 0, 2, 1}),
                              from({10, 1, 0, static_cast<std::uint8_t>(128 + number % 100)})};
    if (const std::size_t kind = number % (kinds.size() + 1); kind < kinds.size()) {
      probes::encode(kinds.at(kind), datagrams.payload());
      datagrams.send();
    } else {
      rdma::fill_pattern(datagrams.payload(), number);
      datagrams.send(1 + number % kSmallProbeBytes);
    }
    if (datagrams.receive(10ms)) {
      throw Error("a stray datagram was answered");
    }
  }
  load(datagrams, 1, 1);  // the port has not been reset
}

Task<> run(std::vector<std::string> words) {
  const Config config = load_config("");
  const net::Cluster cluster(net::Secrets::load_keys(config.key_file));
  const HostStatus status =
      co_await agent::ask_status(cluster, words.at(0), config.agent.cluster_port, kPatience);
  const Peer peer = make_peer(status, status.ports.at(0), words.at(0));
  const auto device = std::make_shared<rdma::Device>("rxe0");
  const Target target{std::make_shared<probes::LocalPort>(probes::LocalPort{
                          device, Worker(4), Worker(1), device->query_port(1, {}), {}, 1}),
                      peer, std::bind_front(agent::propose, cluster, peer)};
  const std::string& command = words.at(1);
  if (command == "cycles") {
    co_await cycles(target, std::stoi(words.at(2)));
  } else if (command == "access") {
    co_await show_access(target);
  } else if (Datagrams datagrams(target); command == "load") {
    load(datagrams, std::stoi(words.at(2)), std::stoi(words.at(3)));
  } else if (command == "stray") {
    stray(datagrams, std::stoi(words.at(2)));
  } else {
    throw Error(kUsage);
  }
}

}  // namespace
}  // namespace ibmedic::lab

int main(int argc, char** argv) {
  constexpr unsigned kLongestRunSeconds = 3600;
  alarm(kLongestRunSeconds);
  int status = 1;
  try {
    ibmedic::run_loop(ibmedic::lab::run({argv + 1, argv + argc}));
    status = 0;
  } catch (const std::logic_error&) {
    ibmedic::lab::say(ibmedic::lab::kUsage);
  } catch (const std::exception& error) {
    ibmedic::lab::say(error.what());
  }
  std::_Exit(status);  // workers may still be running
}
