// `show`, `path` and `top`.

#include <nlohmann/json.hpp>

#include "daemon/cli/client.hpp"
#include "daemon/cli/commands.hpp"
#include "daemon/cli/fabric_files.hpp"
#include "daemon/cli/output.hpp"
#include "daemon/cli/part_text.hpp"
#include "daemon/query/answer.hpp"
#include "lib/base/moment.hpp"
#include "lib/diagnosis/sweep/snapshots.hpp"

namespace ibmedic::cli {
namespace {

using Json = nlohmann::ordered_json;
using Kind = protocol::DocumentRequest::Kind;

// What a collector with no agents would know of them.
collector::RoundResult result_of(const Context& context, const FabricFiles& files) {
  const auto fabric = std::make_shared<const fabric::Fabric>(load_files(context, files));
  fabric::Judgement judgement = fabric::judge_fabric(*fabric);
  const auto view = std::make_shared<FabricView>();
  view->topology = {fabric, &fabric->topology};
  view->readings[0] = {.counters = {fabric, &fabric->counters},
                       .signals = std::make_shared<fabric::Signals>(std::move(judgement.signals)),
                       .physical = fabric->physical,
                       .latest = fabric};
  collector::RoundResult result{
      .report = {.findings = std::move(judgement.findings)},
      .fabric = view,
      .model = std::make_shared<paths::PathModel>(
          view->topology, std::vector<fabric::SubnetRoutes>{{{fabric, &fabric->routes}}})};
  result.report.settle(context.config.severity);
  return result;
}

int ask(const Context& context, const protocol::DocumentRequest& request, const FabricFiles& files,
        std::string (*render)(const Json&)) {
  if (files.topology.empty() && (!files.routes.empty() || !files.node_name_map.empty())) {
    throw Error("--routes and --node-name-map need --topology");
  }
  const Json document =
      Json::parse(files.topology.empty() ? fetch_document(context.config, request)
                                         : query::answer(request, result_of(context, files),
                                                         collector::HistoryReader("")));
  print(context.json ? document.dump(2) + '\n' : render(document));
  return kExitOk;
}

}  // namespace

int run_show(const Context& context, const ShowOptions& options) {
  return ask(context, {.kind = Kind::kShow, .name = options.part.text()}, options.files,
             render_parts);
}

int run_path(const Context& context, const ShowOptions& options) {
  return ask(context, {.kind = Kind::kPath, .name = options.from, .to = options.to}, options.files,
             render_path);
}

int run_top(const Context& context, const TopOptions& options) {
  return ask(context,
             {.kind = Kind::kTop,
              .name = options.by,
              .seconds = seconds_since(options.since),
              .limit = options.limit},
             {}, render_top);
}

}  // namespace ibmedic::cli
