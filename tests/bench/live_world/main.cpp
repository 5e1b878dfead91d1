// The histories of live.py. Each line of input is one, and is answered with a line of JSON:
//   row INDEX KNOWS SEED
//   random FOLDER KNOWS SEED, where the folder has topology.txt and routes.txt
// With --rows it lists the rows, and with --trace it tells each change of a verdict.

#include <iostream>

#include "lib/fabric/load.hpp"
#include "tests/bench/live_world/score.hpp"
#include "tests/bench/live_world/world.hpp"

namespace ibmedic::live {
namespace {

nlohmann::json run(const Site& site, decltype(Row::write) write, Knows knows, std::uint64_t seed,
                   bool traces) {
  // Time for the longest hold to end.
  constexpr Duration kAftermath = 16min;
  Random random(seed);
  Script script(site);
  write(site, random, script);
  if (script.length == 0s) {
    script.length = script.changes.rbegin()->first + kAftermath;
  }
  Score score(site, script, knows, traces);
  play(site, script, knows, random, std::bind_front(&Score::take, &score));
  return score.result();
}

void serve(bool traces) {
  const Site large = Site::tree(8, 4, 8);
  const Site small = Site::tree(2, 1, 2);
  std::map<std::string, Site> sites;
  std::string kind;
  std::string which;
  char knows = 0;
  for (std::uint64_t seed = 0; std::cin >> kind >> which >> knows >> seed;) {
    if (kind == "row") {
      const Row& row = rows()[std::stoul(which)];
      std::cout << run(row.small ? small : large, row.write, Knows{knows}, seed, traces);
    } else {
      if (!sites.contains(which)) {
        sites.emplace(which, fabric::load_fabric({which + "/topology.txt", which + "/routes.txt"}));
      }
      std::cout << run(sites.at(which), write_random_hour, Knows{knows}, seed, traces);
    }
    std::cout << '\n' << std::flush;
  }
}

}  // namespace
}  // namespace ibmedic::live

int main(int argc, char** argv) {
  const std::string option = argc > 1 ? argv[1] : "";
  if (option != "--rows") {
    ibmedic::live::serve(option == "--trace");
    return 0;
  }
  for (const ibmedic::live::Row& row : ibmedic::live::rows()) {
    std::cout << row.number << ' ' << row.what << '\n';
  }
}
