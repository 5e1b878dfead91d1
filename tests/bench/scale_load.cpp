// The load for scale.py: scale_load FOLDER HOSTS PORT CHANCE_LOSS SUBNETS ADAPTIVE.
//
// It writes the fabric's files into FOLDER, prints a line, and plays the hosts' agents for the
// collector on that port of loopback, with FOLDER/key. Each line of its input is a command, which
// it answers with a line:
//   cable, uplink, trunk, leaf or core, and a rate: such a part loses that share each way
//   port 1: a port goes down
//   repair 0
//   lists 0: how many peer lists have been sent
// The answer to a fault is its subject, as JSON. A collector has the topology of one subnet, so the
// files and the faults are of the first. With ADAPTIVE 1, traffic spreads over the uplinks whatever
// the tables say, and there is no trunk or core to break.
#include <cmath>
#include <deque>
#include <iostream>
#include <numeric>

#include "lib/async/worker.hpp"
#include "lib/diagnosis/paths/part.hpp"
#include "lib/host/limits.hpp"
#include "lib/report/json.hpp"
#include "tests/bench/scale_agent.hpp"

namespace ibmedic::bench {
namespace {

using paths::Part;

class Crowd {
 public:
  Crowd(const std::filesystem::path& folder, int hosts, int subnets, bool adaptive,
        double chance_loss)
      : tree_(hosts / subnets),
        model_(tree_.fabric().topology, tree_.fabric().routes),
        endpoints_(paths::endpoints_of(model_.topology())),
        adaptive_(adaptive),
        weather_{.chance_loss = chance_loss} {
    tree_.write(folder);
    for (int subnet = 0; subnet < subnets; ++subnet) {
      const FatTree tree(hosts / subnets, subnet);
      for (int host = 0; host < hosts / subnets; ++host) {
        agents_.emplace_back(tree.first_host() + host, tree, weather_);
      }
    }
  }

  Task<> run(net::Cluster cluster, std::uint16_t port) {
    const Executor executor = co_await asio::this_coro::executor;
    for (PaperAgent& agent : agents_) {
      spawn(executor, agent.report_to(cluster, port));
    }
    spawn(executor, keep_ticking());
    const Worker input(1);
    for (std::string answer = "ready"; std::cout << answer << std::endl;) {  // NOLINT: a pipe
      const auto [command, rate] = co_await input.run(
          "reading a command",
          [] {
            std::pair<std::string, double> line;
            std::cin >> line.first >> line.second;
            return line;
          },
          1h);
      if (command.empty()) {
        break;
      }
      answer = obey(command, rate);
    }
  }

 private:
  // Each host has a phase of its own.
  Task<> keep_ticking() {
    constexpr std::size_t kPhases = 25;
    Instant next = Clock::now();
    for (std::size_t phase = 0;; phase = (phase + 1) % kPhases) {
      co_await sleep_until(next += 10ms);
      for (std::size_t host = phase; host < agents_.size(); host += kPhases) {
        agents_[host].tick(Clock::now());
      }
    }
  }

  std::string obey(const std::string& command, double rate) {
    if (command == "lists") {
      return std::to_string(std::accumulate(
          agents_.begin(), agents_.end(), std::size_t{0},
          [](std::size_t sum, const PaperAgent& agent) { return sum + agent.lists_taken(); }));
    }
    if (command == "repair") {
      weather_.until = Clock::now();
      set_port(true);
      down_.reset();
      return "repaired";
    }
    const Part part = choose(command);
    weather_.since = Clock::now();
    weather_.until = Instant::max();
    weather_.loss = [this, part, rate](int from, int to) {
      if (std::cmp_greater_equal(std::max(from, to), endpoints_.size())) {
        return 0.0;
      }
      if (adaptive_ && part.kind == Part::Kind::kTrunk) {
        return 1 - std::pow(1 - (rate / kHalf), uplink_crossings(part, from, to));
      }
      return 1 - std::pow(1 - rate, crossings(part, from, to) + crossings(part, to, from));
    };
    Subject subject = paths::subject_of(model_, endpoints_, part);
    if (command == "port") {
      down_ = part.id;
      set_port(false);
      subject = host_subject(subject.ends.front());
    }
    std::ranges::for_each(agents_, &PaperAgent::follow_weather);
    std::string json = render_json(subject);
    std::erase(json, '\n');
    return json;
  }

  void set_port(bool up) {
    if (down_) {
      agents_[*down_ / kRails].set_port(*down_ % kRails, up);
    }
  }

  // On the way from the first host to one at the far end.
  Part choose(const std::string& command) {
    const auto size = static_cast<std::uint32_t>(endpoints_.size());
    const std::uint32_t near = random_() % kRails;
    const std::uint32_t far = size - 1 - (random_() % (size / 8));
    std::vector<paths::Exit> path;
    model_.trace(model_.leaf_of(tree_.place(near)), tree_.place(far), path);
    if (command == "uplink" || command == "trunk") {
      return {Part::Kind::kTrunk, paths::link_of(path.at(command == "uplink" ? 0 : 1).arc)};
    }
    if (command == "leaf" || command == "core") {
      return {Part::Kind::kSwitch, command == "leaf" ? path.back().to : path.at(1).to};
    }
    return {Part::Kind::kOwnCable, far};
  }

  int crossings(const Part& part, int from, int to) {
    if (part.kind == Part::Kind::kOwnCable) {
      return std::cmp_equal(from, part.id) || std::cmp_equal(to, part.id);
    }
    const paths::SwitchId leaf = model_.leaf_of(tree_.place(from));
    path_.clear();
    model_.trace(leaf, tree_.place(to), path_);
    const bool is_switch = part.kind == Part::Kind::kSwitch;
    return (is_switch && leaf == part.id) ||
           std::ranges::any_of(path_, [&](const paths::Exit& exit) {
             return (is_switch ? exit.to : paths::link_of(exit.arc)) == part.id;
           });
  }

  // How often a round trip takes one of the uplinks that this is among.
  int uplink_crossings(const Part& uplink, int from, int to) const {
    const auto is_under = [&](int port) {
      return model_.leaf_of(tree_.place(port)) == model_.tail_of(paths::arc_of(uplink.id, 0));
    };
    return is_under(from) == is_under(to) ? 0 : 2;
  }

  FatTree tree_;
  paths::PathModel model_;
  std::vector<paths::Endpoint> endpoints_;
  bool adaptive_;
  Weather weather_;
  std::deque<PaperAgent> agents_;
  std::optional<int> down_;
  std::vector<paths::Exit> path_;
  std::mt19937 random_{1};
};

}  // namespace
}  // namespace ibmedic::bench

int main(int argc, char** argv) {
  using namespace ibmedic;
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  host::raise_limits();
  bench::Crowd load(arguments.at(0), std::stoi(arguments.at(1)), std::stoi(arguments.at(4)),
                    arguments.at(5) == "1", std::stod(arguments.at(3)));
  run_loop(load.run(net::Cluster(net::Secrets::load_keys(arguments[0] + "/key")),
                    std::stoi(arguments[2])));
  std::_Exit(0);  // the agents' coroutines still refer to the load
}
