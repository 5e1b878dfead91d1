#include "tests/bench/scale_agent.hpp"

#include <fmt/format.h>

#include "lib/diagnosis/pace.hpp"
#include "lib/host/traits.hpp"
#include "version.hpp"

namespace ibmedic::bench {
namespace {

constexpr int kPingsInTick = kPingsPerSecond / 4;

// The low half of an epoch is the port's number.
int port_of(Epoch epoch) { return static_cast<int>(epoch & UINT32_MAX); }

PortInfo describe_port(const fabric::Port& port, int rail, int subnet) {
  PortInfo info{.device = FatTree::device_name(rail),
                .number = 1,
                .infiniband = true,
                .state = PortState::kActive,
                .physical_state = "LinkUp",
                .gbps = 400,
                .guid = port.guid,
                .address = {.lid = port.lid, .gid = {0xfe, 0x80}, .pkey = 0xffff, .mtu = 4096},
                .sm_lid = 1,
                .sm_guid = subnet + 1U,
                .traits = boost::flyweight<Traits>(
                    Traits{{trait::kBoard, "MT_0000000838"},
                           {trait::kModel, "MT4129"},
                           {trait::kFirmware, "28.41.1000"},
                           {trait::kDriver, "mlx5_core 24.10-1.1.4"},
                           {trait::kKernel, "6.1.0-28-amd64"},
                           {trait::kLibrary, "libibverbs.so.1.14.44.0"},
                           {trait::kLink, "4X NDR"},
                           {trait::kPciAddress, fmt::format("0000:{}8:00.0", rail + 1)},
                           {trait::kPcie, "32 GT/s x16"},
                           {trait::kNumaNode, rail < 4 ? "0" : "1"},
                           {trait::kIommu, "passthrough"}})};
  for (int byte = 0; byte < 8; ++byte) {
    info.address.gid.at(15 - byte) = port.guid >> (8 * byte);
  }
  return info;
}

}  // namespace

PaperAgent::PaperAgent(int number, const FatTree& tree, const Weather& weather)
    : number_(number), weather_(weather), random_(number) {
  HostStatus status{.name = FatTree::host_name(number), .version = kVersion, .cluster_port = 19473};
  for (int rail = 0; rail < kRails; ++rail) {
    const int port = (number * kRails) + rail;
    const fabric::PortRef place = tree.place(port - (tree.first_host() * kRails));
    status.ports.push_back(
        {.info = describe_port(tree.fabric().topology.port(place), rail, tree.subnet()),
         .epoch = (1ULL << 63U) | port,
         .qpn = 0x48,
         .in_use = true});
    status.used_ports.push_back(status.ports.back().info.key());
    ports_.at(rail).turn = random_() % 1024;
    ports_.at(rail).connect_due = started_ + static_cast<int>(random_() % 60'000) * 1ms;
  }
  status_ = std::make_shared<const HostStatus>(std::move(status));
}

Task<> PaperAgent::report_to(net::Cluster cluster, std::uint16_t port) {
  for (Duration pause = 500ms;; pause = std::min<Duration>(2 * pause, 4s)) {
    co_await sleep_for(pause / 2 + pause * static_cast<int>(random_() % 100) / 100);
    try {
      const auto connection = co_await cluster.dial("127.0.0.1", port, Clock::now() + 8s);
      pause = 250ms;
      co_await converse(connection.channel);
    } catch (const Error&) {
      // The collector is away, or too busy.
    }
  }
}

Task<> PaperAgent::converse(net::ChannelPtr channel) {
  for (std::shared_ptr<const HostStatus> told;;) {
    protocol::Beat beat = std::exchange(next_, {});
    const Instant sent = Clock::now();
    std::erase_if(beat.batches, [&](const TallyBatch& old) { return sent - old.last > 15s; });
    beat.host = status_->name;
    beat.instance = 1;
    beat.attentive_since = started_;
    beat.peers_version = peers_version_;
    beat.counted_until = counted_until_;
    for (int rail = 0; rail < kRails; ++rail) {
      if (const Epoch own = status_->ports[rail].epoch; own != 0) {
        beat.progress.push_back({own, ports_.at(rail).unlisted, Load::kIdle, true});
      }
    }
    beat.knows_used_ports = told != nullptr;
    if (std::exchange(told, status_) != status_) {
      beat.status = status_;
    }
    urgent_ = false;
    auto ack =
        protocol::expect<protocol::Ack>(co_await protocol::exchange(channel, std::move(beat), 8s));
    if (ack.peers) {
      peers_version_ = ack.peers_version;
      ++lists_taken_;
      for (int rail = 0; rail < kRails; ++rail) {
        const std::vector<Target> old = std::exchange(ports_.at(rail).peers, {});
        for (const Peer& peer : (*ack.peers)[status_->ports[rail].info.key()]) {
          const auto known = std::ranges::find(old, peer.epoch, &Target::epoch);
          ports_.at(rail).peers.push_back(known == old.end() ? Target{peer.epoch, Clock::now()}
                                                             : *known);
          ports_.at(rail).peers.back().faster = peer.faster;
        }
      }
      follow_weather();
    }
    if (!urgent_) {
      co_await hurried_.wait_until(sent + 2s);
    }
    co_await sleep_until(sent + 200ms);
  }
}

void PaperAgent::follow_weather() {
  for (int rail = 0; rail < kRails; ++rail) {
    for (Target& peer : ports_.at(rail).peers) {
      peer.loss = static_cast<float>(weather_.loss((number_ * kRails) + rail, port_of(peer.epoch)));
    }
  }
}

void PaperAgent::set_port(int rail, bool up) {
  HostStatus status = *status_;
  PortStatus& port = status.ports.at(rail);
  port.info.state = up ? PortState::kActive : PortState::kDown;
  port.epoch = up ? (random_() << 32U) | (1ULL << 63U) | ((number_ * kRails) + rail) : 0;
  ports_.at(rail).open = {};
  ports_.at(rail).unlisted = 0;
  ports_.at(rail).peers.clear();
  status_ = std::make_shared<const HostStatus>(std::move(status));
  hurry();
}

void PaperAgent::tick(Instant now) {
  counted_until_ = now - kLossDeadline;
  for (int rail = 0; rail < kRails; ++rail) {
    Port& port = ports_.at(rail);
    const Epoch own = status_->ports[rail].epoch;
    if (own == 0 || port.peers.empty()) {
      continue;
    }
    for (int count = 0; count < kPingsInTick; ++count) {
      ping(port, own, port.peers[port.turn++ % port.peers.size()]);
    }
    static_assert(kFasterPingsPerSecond == 4, "one in each tick");
    for (Target& peer : port.peers) {
      if (peer.faster) {
        ping(port, own, peer);
      }
    }
    if (now - kLossDeadline - port.open.first >= (port.has_news ? 1s : kCleanBatch)) {
      close_batch(port);
    }
    if (now >= port.connect_due) {
      connect(port, own, now);
    }
  }
}

void PaperAgent::ping(Port& port, Epoch own, Target& peer) {
  const Instant sent = counted_until_;
  // Pings are played only at their deadline, and none can have gone to a peer that was not known.
  if (sent < peer.known_since) {
    return;
  }
  const bool faulty = sent >= weather_.since && sent < weather_.until;
  const double draw = static_cast<double>(random_() >> 11U) * 0x1p-53;
  const bool lost = draw < weather_.chance_loss + (faulty ? peer.loss : 0);
  const bool large = peer.large = !peer.large;
  if (lost) {
    close_batch(port);
  }
  if (port.open.tallies.empty()) {
    port.open = {.port = own, .first = sent};
  }
  port.open.last = sent;
  ++port.unlisted;
  port.has_news |= !std::exchange(peer.answered, !lost);
  port.open.add({.peer = peer.epoch,
                 .sent = 1,
                 .lost = lost,
                 .sent_large = large,
                 .lost_large = lost && large,
                 .min_rtt_us = lost ? 0 : static_cast<float>(4 + draw)});
  if (lost) {
    close_batch(port);
    hurry();
  }
}

void PaperAgent::close_batch(Port& port) {
  port.unlisted = 0;
  port.has_news = false;
  if (!port.open.tallies.empty()) {
    next_.batches.push_back(std::exchange(port.open, {}));
  }
}

void PaperAgent::connect(Port& port, Epoch own, Instant now) {
  const auto pass = [&](Probe probe, std::uint64_t size, std::map<std::string, double> figures) {
    next_.outcomes.push_back(
        {probe, Result::kOk, own, port.peers[random_() % port.peers.size()].epoch, now - 5ms, now,
         size, "set-up 2.1 ms, first message 31 us, warm 3.2 us", std::move(figures)});
  };
  pass(Probe::kConnect, 0, {{"setup_us", 2100}, {"first_message_us", 31}, {"warm_us", 3.2}});
  pass(Probe::kConnectCm, 0, {{"setup_us", 2100}, {"first_message_us", 31}});
  if (port.connects++ % 5 == number_ % 5) {
    pass(Probe::kTransfer, 4 << 20, {{"gbps", 390}, {"largest_bytes", 4 << 20}});
  }
  port.connect_due = now + 1min;
}

void PaperAgent::hurry() {
  urgent_ = true;
  hurried_.notify();
}

}  // namespace ibmedic::bench
