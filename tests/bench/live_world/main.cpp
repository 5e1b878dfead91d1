// The histories of live.py. Each line of input is one, and is answered with a line of JSON:
//   row INDEX KNOWS SEED
//   random FOLDER KNOWS SEED, where the folder has topology.txt and routes.txt
// With --rows it lists the rows, and with --trace it tells each change of a verdict.
// With --bundles it tells instead what a bundle from some moment of the history replays wrongly.

#include <algorithm>
#include <iostream>

#include "lib/base/random.hpp"
#include "lib/fabric/load.hpp"
#include "tests/bench/live_world/random_hour.hpp"
#include "tests/bench/live_world/score.hpp"
#include "tests/bench/live_world/world.hpp"

namespace ibmedic::live {
namespace {

nlohmann::json run(const Site& site, decltype(Row::write) write, Knows knows, std::uint64_t seed,
                   const std::string& option) {
  // Time for the longest hold to end.
  constexpr Duration kAftermath = 16min;
  Random random(seed);
  Script script(site);
  script.is_routed = knows == Knows::kTraces;
  write(site, random, script);
  if (script.length == 0s) {
    script.length = script.changes.empty() ? 2min : script.changes.rbegin()->first + kAftermath;
  }
  if (option == "--bundles") {
    const Duration last_change =
        script.changes.empty() ? script.length : script.changes.rbegin()->first;
    BundleCheck check(std::min(
        1min + last_change * static_cast<int>(mix(seed, script.changes.size()) % 100) / 100,
        script.length - 1s));
    play(site, script, knows, random, [](Duration, const Report&) {}, &check);
    return {{"faults", check.faults}, {"lacking", check.lacking}, {"added", check.added}};
  }
  Score score(site, script, knows, option == "--trace");
  play(site, script, knows, random, std::bind_front(&Score::take, &score));
  return score.result();
}

void serve(const std::string& option) {
  const Site large = Site::tree(8, 4, 8);
  const Site small = Site::tree(2, 1, 2);
  std::map<std::string, Site> sites;
  std::string kind;
  std::string which;
  char knows = 0;
  for (std::uint64_t seed = 0; std::cin >> kind >> which >> knows >> seed;) {
    if (kind == "row") {
      const Row& row = rows()[std::stoul(which)];
      std::cout << run(row.small ? small : large, row.write, Knows{knows}, seed, option);
    } else {
      if (!sites.contains(which)) {
        sites.emplace(which, fabric::load_fabric({which + "/topology.txt", which + "/routes.txt"}));
      }
      std::cout << run(sites.at(which), write_random_hour, Knows{knows}, seed, option);
    }
    std::cout << '\n' << std::flush;
  }
}

}  // namespace
}  // namespace ibmedic::live

int main(int argc, char** argv) {
  const std::string option = argc > 1 ? argv[1] : "";
  if (option != "--rows") {
    ibmedic::live::serve(option);
    return 0;
  }
  for (const ibmedic::live::Row& row : ibmedic::live::rows()) {
    std::cout << row.number << ' ' << row.what << '\n';
  }
}
