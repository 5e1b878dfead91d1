#include <fmt/format.h>

#include <filesystem>
#include <nlohmann/json.hpp>
#include <optional>

#include "daemon/cli/commands.hpp"
#include "daemon/cli/exports.hpp"
#include "daemon/cli/fabric_files.hpp"
#include "daemon/cli/output.hpp"
#include "daemon/cli/replay.hpp"
#include "daemon/common/settings.hpp"
#include "daemon/web/documents.hpp"
#include "lib/base/error.hpp"
#include "lib/base/json_output.hpp"
#include "lib/base/text.hpp"
#include "lib/diagnosis/cabling/differences.hpp"
#include "lib/diagnosis/evidence/results_file.hpp"
#include "lib/diagnosis/replay.hpp"
#include "lib/diagnosis/sweep/snapshots.hpp"
#include "lib/diagnosis/window_report.hpp"
#include "lib/report/json.hpp"

namespace ibmedic::cli {
namespace {

fabric::Fabric load_snapshot(const Context& context, FabricFiles files, const std::string& folder) {
  if (std::error_code error; !std::filesystem::is_directory(folder, error)) {
    throw InputError(folder, 0,
                     std::filesystem::exists(folder, error)
                         ? "is no snapshot's folder; give a topology file with --topology"
                         : "there is no such folder");
  }
  files.topology = folder;
  return load_files(context, files);
}

// ibdiagnet's file has counters too.
fabric::Fabric load_earlier(const Context& context, const AnalyzeOptions& options,
                            const fabric::Fabric& later) {
  if (!later.swept && later.counters.empty()) {
    throw Error("--since compares two snapshots; give a snapshot's folder, not a topology file");
  }
  const FabricFiles files{.topology = options.since, .node_name_map = options.files.node_name_map};
  fabric::Fabric earlier =
      later.swept ? load_snapshot(context, files, options.since) : load_files(context, files);
  if (earlier.counters.empty() && !earlier.swept) {
    throw InputError(options.since, 0, "has no counters; give an earlier ibdiagnet2.db_csv");
  }
  return earlier;
}

std::shared_ptr<const fabric::CablingPlan> load_plan(const Context& context,
                                                     const AnalyzeOptions& options,
                                                     const fabric::Topology& topology) {
  if (options.cabling.empty()) {
    return nullptr;
  }
  if (!topology.cabled || topology.nodes.empty()) {
    throw Error(
        "--cabling needs a topology with ports: a snapshot, or the output of ibnetdiscover");
  }
  const std::string& names = options.files.node_name_map;
  return std::make_shared<fabric::CablingPlan>(fabric::read_cabling_plan(
      options.cabling, names.empty() ? context.config.collector.node_name_map : names));
}

void add_comparison(const fabric::Comparison& comparison, Report& report) {
  report.cabling = comparison.cabling;
  std::ranges::move(cabling_notes(comparison), std::back_inserter(report.notes));
  for (Finding& finding : report.findings) {
    add_labels(*comparison.labels, [](const Subject&) { return 0; }, finding);
  }
}

std::size_t count_measured(const fabric::Signals& signals) {
  return std::ranges::count_if(
      signals, [](const auto& port) { return port.second.rates != fabric::ByBitError(); });
}

void note_signals(const fabric::Topology& topology, const fabric::PhysicalLayer& layer,
                  const fabric::Signals& signals, Report& report) {
  if (std::string note = note_unread(topology, signals); !note.empty()) {
    report.notes.push_back(std::move(note));
  }
  if (!layer.listed.empty() && !topology.links.empty()) {
    report.notes.push_back(fmt::format("Not in the topology, so named as the table has them: {}.",
                                       count_of(layer.listed.size(), "cable")));
  }
  const bool measured = count_measured(signals) > 0;
  if (measured && std::ranges::any_of(layer.listed, [](const auto& cable) {
        return cable.rate.speed == fabric::Speed::kUnknown;
      })) {
    report.notes.emplace_back(
        "Where a link's speed is not given, the most lenient limits were used.");
  }
  if (measured &&
      std::ranges::none_of(signals, [](const auto& port) { return port.second.seconds > 0; })) {
    report.notes.emplace_back(
        "Bit error rates are averages since each port's last clear, which hide a new fault. Two "
        "readings with counts of errors show their growth.");
  }
  if (!measured && !signals.empty() && topology.links.empty()) {
    report.notes.emplace_back("Bit errors were not tested: no rate is given.");
  }
}

std::string scope_of(const paths::PathModel& model, std::span<const localise::PairCount> tallies,
                     const fabric::Signals& signals) {
  if (model.topology().nodes.empty()) {
    return "the readings of " + count_of(signals.size(), "port");
  }
  std::string scope = fmt::format("{} and {}", count_of(model.switch_count(), "switch", "switches"),
                                  count_of(model.topology().host_ports().size(), "host port"));
  if (const std::size_t measured = count_measured(signals); measured > 0) {
    scope += "; bit errors of " + count_of(measured, "port");
  }
  localise::PairCount sum;
  for (const localise::PairCount& tally : tallies) {
    sum.sent += tally.sent;
    sum.lost += tally.lost;
  }
  return sum.sent == 0
             ? scope
             : fmt::format("{}; {} of {} lost", scope, sum.lost, count_of(sum.sent, "probe"));
}

void note_untested(const paths::PathModel& model, bool swept, bool compared, Report& report) {
  if (model.topology().nodes.empty()) {
    report.notes.emplace_back("Links, routes and error counters were not tested: give --topology.");
    return;
  }
  if (!model.topology().cabled) {
    report.notes.emplace_back(
        "Link speeds, routes and error counters were not tested: a "
        "topology.conf has none.");
    return;
  }
  if (!model.has_tables()) {
    report.notes.emplace_back("Routes were not tested: give --routes.");
  }
  if (!compared) {
    report.notes.push_back(
        fmt::format("Lost links and growing errors were not tested: {}.",
                    swept ? "give an earlier snapshot with --since"
                          : "compare two snapshots with `ibmedic analyze DIR --since DIR`"));
  } else if (!swept) {
    report.notes.emplace_back("Lost links were not tested: that takes two snapshots.");
  }
}

}  // namespace

int run_analyze(const Context& context, const AnalyzeOptions& options) {
  if (std::error_code error; std::filesystem::is_regular_file(options.snapshot, error)) {
    return analyze_bundle(context, options);
  }
  const bool has_fabric = !options.snapshot.empty() || !options.files.topology.empty();
  if (!has_fabric &&
      (options.physical.empty() || !options.results.empty() || !options.files.routes.empty())) {
    throw Error("analyze needs either a snapshot's folder or --topology FILE");
  }
  Progress progress;
  progress.show("Reading the fabric");
  fabric::Fabric fabric = !has_fabric ? fabric::Fabric()
                          : options.snapshot.empty()
                              ? load_files(context, options.files)
                              : load_snapshot(context, options.files, options.snapshot);
  add_rows(fabric::load_port_rows(options.physical), fabric);
  std::optional<fabric::Fabric> earlier;
  fabric::ErrorGrowth errors;
  if (!options.since.empty()) {
    earlier = load_earlier(context, options, fabric);
    errors = fabric::error_growth(fabric.topology, earlier->counters, fabric.counters,
                                  fabric.time - earlier->time);
  }
  progress.show("Reading the results");
  const localise::Results results = options.results.empty()
                                        ? localise::Results{}
                                        : localise::read_results(options.results, fabric.topology);

  progress.show("Diagnosing");
  auto [own, signals, comparison] = fabric::judge_fabric(
      fabric, earlier ? &*earlier : nullptr, load_plan(context, options, fabric.topology));
  if (comparison && !comparison->flaws.empty()) {
    throw Error(comparison->flaws.front());
  }
  add_bit_errors(fabric.topology, signals, errors);
  const auto shared = std::make_shared<const paths::PathModel>(std::move(fabric.topology),
                                                               std::move(fabric.routes));
  const paths::PathModel& model = *shared;
  Replay replay(results.times.empty() ? 0 : static_cast<UnixTime>(results.times.front()));
  Report report = results.times.empty()
                      ? localise::report_window(model, results.endpoints, results.tallies, errors,
                                                std::move(own))
                      : diagnosis::replay(results, {shared, errors, std::move(own)},
                                          settings_of(context.config), replay.follower());
  // The fabric's files are evidence too, unless the question was about probes.
  report.has_evidence =
      report.has_evidence || (options.results.empty() && (has_fabric || !signals.empty()));
  report.scope = scope_of(model, results.tallies, signals);
  if (options.results.empty() && has_fabric && !model.topology().cabled) {
    report.scope =
        "Slurm's file is sound, and tells nothing of the fabric's health: " + report.scope;
  }
  for (Finding& finding : report.findings) {
    add_serials(signals, [](const Subject&) { return 0; }, finding);
  }
  if (comparison) {
    add_comparison(*comparison, report);
  }
  note_signals(model.topology(), *fabric.physical, signals, report);
  note_untested(model, fabric.swept, earlier.has_value(), report);
  progress.clear();
  if (!options.exports.html.empty()) {
    report.settle(context.config.severity);
    const fabric::Topology& topology = model.topology();
    write_page(
        options.exports.html,
        web::bundle({{"status", web::status_document(0s, "")},
                     {"report", render_json(report)},
                     {"topology", web::topology_document(topology, {}, "")},
                     {"heat", web::heat_document(topology, results.endpoints, results.tallies, 0s)},
                     {"counters", web::counters_document(topology, fabric.counters, errors)}}));
  }
  if (!results.times.empty() && options.exports.format.empty()) {
    return replay.print(context, std::move(report), static_cast<UnixTime>(results.times.back()));
  }
  return print_report_as(options.exports.format, context, std::move(report));
}

}  // namespace ibmedic::cli
