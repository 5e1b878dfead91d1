#include <nlohmann/json.hpp>

#include "daemon/query/answer.hpp"
#include "tests/fuzz/fuzzing.hpp"
#include "tests/unit/small_fabric.hpp"

namespace ibmedic {

void fuzz(std::string_view input) {
  const auto view = std::make_shared<FabricView>();
  view->topology = std::make_shared<fabric::Topology>(fabric::SmallFabric().sweep(0).topology);
  const collector::RoundResult result{.fabric = view,
                                      .model = std::make_shared<paths::PathModel>(*view->topology)};
  using Kind = protocol::DocumentRequest::Kind;
  for (const Kind kind : {Kind::kSearch, Kind::kEvents, Kind::kShow, Kind::kPath}) {
    require(nlohmann::json::accept(
        query::answer({.kind = kind, .name = std::string(input), .to = "node06"}, result,
                      collector::HistoryReader(""))));
  }
}

}  // namespace ibmedic
