#pragma once

#include <array>
#include <functional>
#include <random>

#include "daemon/protocol/calls.hpp"
#include "tests/bench/scale_fat_tree.hpp"

namespace ibmedic::bench {

// What is wrong with the fabric.
struct Weather {
  double chance_loss = 0;
  Instant since;  // the fault holds for the pings sent from then on
  Instant until;
  std::function<double(int from, int to)> loss = [](int, int) { return 0.0; };
};

// A host with no adapter. To the collector it is an agent: it takes peer lists, and reports at the
// same times and in the same sizes.
class PaperAgent {
 public:
  PaperAgent(int number, const FatTree& tree, const Weather& weather);

  Task<> report_to(net::Cluster cluster, std::uint16_t port);

  // Counts the pings whose deadline has passed. Call it four times a second.
  void tick(Instant now);

  void follow_weather();
  void set_port(int rail, bool up);
  std::size_t lists_taken() const { return lists_taken_; }

 private:
  struct Target {
    Epoch epoch = 0;
    Instant known_since;
    float loss = 0;
    bool faster = false;
    bool answered = false;
    bool large = false;  // the last ping
  };
  struct Port {
    std::vector<Target> peers;
    std::size_t turn = 0;
    TallyBatch open;
    std::uint32_t unlisted = 0;  // its pings
    bool has_news = false;       // of a peer that is new, or answers again
    Instant connect_due;
    int connects = 0;
  };

  Task<> converse(net::ChannelPtr channel);
  void ping(Port& port, Epoch own, Target& peer);
  void close_batch(Port& port);
  void connect(Port& port, Epoch own, Instant now);
  void hurry();

  int number_;
  const Weather& weather_;
  std::mt19937_64 random_;
  std::shared_ptr<const HostStatus> status_;
  std::array<Port, kRails> ports_;
  protocol::Beat next_;
  std::uint64_t peers_version_ = 0;
  std::size_t lists_taken_ = 0;
  Instant started_ = Clock::now();
  Instant counted_until_;
  bool urgent_ = false;
  Signal hurried_;
};

}  // namespace ibmedic::bench
