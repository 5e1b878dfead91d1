#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cstdlib>
#include <functional>
#include <iostream>

#include "daemon/cli/commands.hpp"
#include "daemon/cli/help.hpp"
#include "daemon/cli/nagios.hpp"
#include "lib/base/error.hpp"
#include "version.hpp"

namespace ibmedic::cli {
namespace {

// The command line: each command's options, and the function that runs it.
class CommandLine {
 public:
  CommandLine() {
    app_.set_version_flag("--version", fmt::format("ibmedic {}", kVersion));
    app_.require_subcommand(1);
    app_.footer("Exit status: 0 no critical finding, 1 a critical finding, 2 could not run.");
    add_config_option(app_);
    add_daemon_commands();
    add_check_command();
    add_cluster_commands();
    add_question_commands();
    add_load_commands();
    add_control_commands();
    add_explain_command();
    add_fabric_commands();
    add_help_command();
  }

  int run(int argc, char** argv) {
    try {
      app_.parse(argc, argv);
      load_configuration();
      return chosen_();
    } catch (const CLI::ParseError& error) {
      refuse_unknown_command();
      // Nagios would take status 2 for a critical finding.
      if (error.get_exit_code() != 0 &&
          std::ranges::count(check_format_->results(), "nagios") > 0) {
        return print_nagios_failure(error.what());
      }
      return app_.exit(error) == 0 ? kExitOk : kExitCouldNotRun;
    } catch (const Error& error) {
      if (check_.format == "nagios") {
        return print_nagios_failure(error.what());
      }
      throw;
    }
  }

 private:
  void load_configuration() {
    try {
      context_.config = load_config(config_file_);
    } catch (const Error& error) {
      // Whoever mends that file, or may not read it, still needs help.
      if (!config_file_.empty() || !app_.got_subcommand("help")) {
        throw;
      }
      fmt::print(stderr, "ibmedic: going on without {}\n", error.what());
    }
  }

  // CLI11 would only say that a command is required.
  void refuse_unknown_command() const {
    const std::vector<std::string> words = app_.remaining();
    if (app_.get_subcommands().empty() && !words.empty() && !words[0].starts_with('-')) {
      throw Error(no_such_command(words[0], commands()));
    }
  }

  std::vector<CommandHelp> commands() const {
    std::vector<CommandHelp> all;
    for (const CLI::App* command : app_.get_subcommands(nullptr)) {
      all.push_back({command->get_name(), command->help(app_.get_name())});
    }
    return all;
  }

  void add_config_option(CLI::App& command) {
    command.add_option("--config", config_file_, fmt::format("Default: {}", kDefaultConfigFile))
        ->type_name("FILE");
  }

  CLI::App& add(const char* name, const char* job, const std::function<int()>& action) {
    CLI::App& command = *app_.add_subcommand(name, job);
    add_config_option(command);
    command.callback([this, action] { chosen_ = action; });
    return command;
  }

  CLI::App& add_with_result(const char* name, const char* job, const std::function<int()>& action) {
    CLI::App& command = add(name, job, action);
    command.add_flag("--json", context_.json, "Print the result as JSON");
    return command;
  }

  void add_daemon_commands() {
    add("agent", "Run the node's agent", [this] { return run_agent(context_); });
    add("collector", "Run the cluster's collector", [this] { return run_collector(context_); });
    add("keygen", "Write a new cluster key or HTTP token", [this] { return run_keygen(key_file_); })
        .add_option("FILE", key_file_, "A file that does not exist yet")
        ->required();
  }

  void add_check_command() {
    CLI::App& check = add_with_result("check", "Tell whether this node is fit for a job",
                                      [this] { return run_check(context_, check_); });
    check.add_option("--nodelist", check_.nodelist, "The job's nodes, of which a few are probed")
        ->type_name("HOSTLIST");
    check.add_option("--timeout", check_.timeout, "Default: 10s")->type_name("TIME");
    check.add_option("--sysfs", check_.sysfs, "Judge this copy of /sys/class/infiniband instead")
        ->type_name("DIR");
    check.add_option("--wait", check_.wait, "First wait this long for ports to come up")
        ->type_name("TIME");
    check.add_option("--ranks", check_.ranks, "Also make the QPs of so many ranks on this node")
        ->check(CLI::Range(1, 1024));
    check_format_ =
        check.add_option("--format", check_.format, "One line, and that convention's statuses")
            ->check(CLI::IsMember({"nagios"}))
            ->excludes("--json");
    check.add_flag("--drain", check_.drain, "Decide for a scheduler: drain, keep or fit")
        ->excludes("--json", "--sysfs", check_format_);
    check.add_option("--state", check_.state, "What Slurm holds of the node")
        ->check(CLI::IsMember({"in-service", "drained", "out-of-service"}))
        ->needs("--drain");
    check.add_flag("-v,--verbose", check_.verbose, "List each probe");
  }

  void add_cluster_commands() {
    CLI::App& probe = add_with_result("probe", "Run every probe against one host",
                                      [this] { return run_probe(context_, probe_); });
    probe.add_option("HOST", probe_.host, "A host with an agent")->required();
    probe.add_flag("--drills", probe_.drills, "Provoke errors on purpose; counters will rise");
    probe.add_option("--soak", probe_.soak, "Add verified traffic for this long")
        ->type_name("TIME");

    CLI::App& report = add_with_result("report", "Show the collector's report",
                                       [this] { return run_report(context_, report_); });
    add_exports(report, report_.exports);
    report
        .add_flag("--bad-hosts", report_.bad_hosts,
                  "Only a hostlist of those that should get no job")
        ->excludes("--json", "--format");

    CLI::App& history =
        add_with_result("history", "Show past findings and changes, and repeat offenders",
                        [this] { return run_history(context_, history_); });
    add_part(history, history_.part, "Only this part, or these");
    history.add_option("--since", history_.since, "2h (ago), or a date. Default: 24h")
        ->type_name("WHEN");
    add_format(history, history_.format);
    history.add_flag("-v,--verbose", history_.verbose, "Add each finding's changes and evidence");

    CLI::App& survey = add_with_result("survey", "Probe the nodes of this Slurm allocation",
                                       [this] { return run_survey(context_, survey_); });
    survey.add_option("--time", survey_.time, "How long to probe. Default: 15s")->type_name("TIME");
    survey.add_option("--report-to", survey_.collector)->group("");
    survey.add_option("--report-port", survey_.port)->group("");
  }

  void add_question_commands() {
    CLI::App& show =
        add_with_result("show", "Say what a part is, what it is cabled to, and its state",
                        [this] { return run_show(context_, show_); });
    add_part(show, show_.part,
             "HOST [DEVICE], SWITCH [PORT], a GUID, lid=90, a GID, an IP address, "
             "or a cable's serial or label")
        .required();
    CLI::App& path = add_with_result("path", "List the cables between two hosts, on each rail",
                                     [this] { return run_path(context_, show_); });
    path.add_option("FROM", show_.from, "A host or one of its ports, as in gpu001:mlx5_3")
        ->required();
    path.add_option("TO", show_.to, "The same")->required();
    add_fabric_files(show, show_.files);
    add_fabric_files(path, show_.files);
    CLI::App& top =
        add_with_result("top", "List the worst parts", [this] { return run_top(context_, top_); });
    top.add_option("--by", top_.by, "Default: errors")
        ->check(CLI::IsMember({"errors", "ber", "congestion", "traffic", "bandwidth"}));
    top.add_option("--since", top_.since, "2h (ago), or a date. Default: 30d")->type_name("WHEN");
    top.add_option("--limit", top_.limit, "Default: 20")->check(CLI::Range(1, 10'000));
    add_with_result("bundle", "Write one archive for a vendor or a bug report",
                    [this] { return run_bundle(context_, bundle_file_); })
        .add_option("FILE", bundle_file_, "A .tar.gz that does not exist yet")
        ->required();
  }

  void add_load_commands() {
    const auto run = [this] { return run_load(context_, load_); };
    CLI::App& accept = add_with_result(
        "accept", "Audit the hosts, check the cabling, and load the whole fabric", run);
    add_cabling(accept, load_.cabling);
    CLI::App& verify =
        add_with_result("verify", "Load one repaired part; a pass ends its findings", run);
    add_part(verify, load_.part, "A host, a rail, a switch or a cable, as for show")
        .required()
        ->check([](const std::string& name) { return name.empty() ? "is empty" : ""; });
    for (CLI::App* command : {&accept, &verify}) {
      command->add_option("--load", load_.load, "How long to send traffic. Default: 10m")
          ->type_name("TIME");
      command
          ->add_option("--nodelist", load_.nodelist,
                       "Load only these. Default: the allocation, or all")
          ->type_name("HOSTLIST");
      command->add_flag("--busy", load_.busy, "Also load the ports that jobs are using");
      add_exports(*command, load_.exports);
    }
  }

  void add_control_commands() {
    CLI::App& silence = add_with_result("silence", "Keep planned work from alerting",
                                        [this] { return run_silence(context_, silence_); });
    add_part(silence, silence_.part, "A hostlist, or a part as for show");
    silence.add_option("--for", silence_.duration, "How long, as in 2h")->type_name("TIME");
    silence.add_option("--from", silence_.from, "Its start: in 2h, at 22:00, or a date and time")
        ->type_name("WHEN");
    silence.add_flag("--all", silence_.all, "The whole fabric; the cap on drains still holds")
        ->excludes("PART");
    silence
        .add_flag("--with-leaves", silence_.with_leaves,
                  "Also the leaves that have only these hosts")
        ->needs("PART");
    silence.add_option("--reason", silence_.reason, "Shown with its findings");
    silence.add_flag("--allow-jobs", silence_.allow_jobs, "Its findings are wrong: drain nothing");
    silence.add_flag("--end", silence_.end, "End the silence now")
        ->excludes("--for", "--from", "--reason", "--allow-jobs");
    silence.add_flag("--list", silence_.list, "Show the silences and the pause")
        ->excludes("PART", "--end");

    CLI::App& pause = add_with_result("pause", "Stop all background probing for a time",
                                      [this] { return run_pause(context_, pause_); });
    pause.add_option("TIME", pause_.duration, "As in 30m; 0s resumes")->required();
    pause.add_option("--reason", pause_.reason, "Shown in the report");

    add_part(add_with_result("forget", "Forget a host or link that is gone on purpose",
                             [this] { return run_forget(context_, forget_); }),
             forget_, "A hostlist, or a part as for show")
        .required();
  }

  static void add_exports(CLI::App& command, ExportOptions& exports) {
    command.add_option("--html", exports.html, "Also write the web page, as one file")
        ->type_name("FILE");
    add_format(command, exports.format);
  }

  static void add_format(CLI::App& command, std::string& format) {
    command
        .add_option("--format", format, "What to repair: as a table, or as text for a technician")
        ->check(CLI::IsMember({"csv", "ticket"}))
        ->excludes("--json");
  }

  static void add_cabling(CLI::App& command, std::vector<std::string>& files) {
    command
        .add_option("--cabling", files,
                    "A plan: a sheet as CSV, .topo or a snapshot; may be repeated")
        ->type_name("FILE")
        ->allow_extra_args(false);
  }

  static CLI::Option& add_part(CLI::App& command, PartName& part, const char* what) {
    return *command.add_option("PART", part.words, what);
  }

  void add_explain_command() {
    CLI::App& explain = add_with_result("explain", "Say from a failed job's log what is to blame",
                                        [this] { return run_explain(context_, explain_); });
    explain.add_option("FILE", explain_.logs,
                       "Logs or a folder of them, dmesg, or a tool's output; - is standard input");
    explain.add_option("--job", explain_.job, "Take the log, the nodes and the times from Slurm")
        ->type_name("ID");
    add_format(explain, explain_.format);
    CLI::Option* topology =
        explain.add_option("--topology", explain_.files.topology, "From ibnetdiscover: names LIDs")
            ->type_name("FILE");
    explain.add_option("--node-name-map", explain_.files.node_name_map, "Names for the GUIDs")
        ->type_name("FILE")
        ->needs(topology);
    explain
        .add_option("--since", explain_.since, "For the collector: 2h (ago), or a date and time")
        ->type_name("WHEN");
    explain.add_option("--until", explain_.until, "The same; by default both come from the log")
        ->type_name("WHEN");
  }

  void add_fabric_commands() {
    CLI::App& snapshot =
        add_with_result("snapshot", "Sweep the fabric, and save its topology, routes and counters",
                        [this] { return run_snapshot(context_, snapshot_); });
    snapshot.add_option("DIR", snapshot_.folder, "A new or empty folder")->required();
    snapshot
        .add_option("--fabric", snapshot_.fabric, "A [[fabric]], or a port of this host: mlx5_4")
        ->type_name("NAME");

    CLI::App& plan =
        add_with_result("plan", "Show who would probe whom, and the cables they cannot see",
                        [this] { return run_plan(context_, analyze_.files, plans_load_); });
    add_fabric_files(plan, analyze_.files).required();
    plan.add_flag("--load", plans_load_, "Show instead how much of it `accept` would load");

    CLI::App& analyze = add_with_result("analyze", "Diagnose a fabric from its files or snapshots",
                                        [this] { return run_analyze(context_, analyze_); });
    analyze.add_option("DIR", analyze_.snapshot, "A snapshot, or a bundle's file")
        ->excludes(&add_fabric_files(analyze, analyze_.files));
    analyze.add_option("--results", analyze_.results, "Probe tallies, as JSON Lines")
        ->type_name("FILE");
    analyze
        .add_option("--physical", analyze_.physical,
                    "A table of bit error rates or modules; may be repeated")
        ->type_name("FILE")
        ->allow_extra_args(false);
    add_cabling(analyze, analyze_.cabling);
    analyze.add_option("--since", analyze_.since, "An earlier snapshot, to see what has changed")
        ->type_name("DIR");
    add_exports(analyze, analyze_.exports);
  }

  void add_help_command() {
    CLI::App& help = add_with_result("help", "Give a finding's meaning, condition and remedy",
                                     [this] { return run_help(context_, help_, commands()); });
    help.add_option("CODE", help_.topic, "A finding's code, or a command. Default: list the codes");
    help.add_option("--format", help_.format, "The whole reference, as a page")
        ->check(CLI::IsMember({"markdown"}))
        ->excludes("--json", "CODE");
  }

  // Returns --topology.
  static CLI::Option& add_fabric_files(CLI::App& command, FabricFiles& files) {
    CLI::Option* topology =
        command
            .add_option("--topology", files.topology,
                        "From ibnetdiscover, iblinkinfo, ibdiagnet or Slurm, or a snapshot")
            ->type_name("FILE");
    command.add_option("--routes", files.routes, "From dump_fts or ibroute: a file or a folder")
        ->type_name("PATH");
    command.add_option("--node-name-map", files.node_name_map, "Names for the nodes' GUIDs")
        ->type_name("FILE");
    return *topology;
  }

  CLI::App app_{"Names the bad hosts and cables of an InfiniBand or RoCE fabric.", "ibmedic"};
  std::string config_file_;
  std::string key_file_;
  CheckOptions check_;
  CLI::Option* check_format_ = nullptr;
  ProbeOptions probe_;
  ReportOptions report_;
  HistoryOptions history_;
  ShowOptions show_;
  TopOptions top_;
  std::string bundle_file_;
  SurveyOptions survey_;
  LoadOptions load_;
  bool plans_load_ = false;
  SilenceOptions silence_;
  PauseOptions pause_;
  PartName forget_;
  SnapshotOptions snapshot_;
  AnalyzeOptions analyze_;
  ExplainOptions explain_;
  HelpOptions help_;
  Context context_;
  std::function<int()> chosen_;
};

}  // namespace
}  // namespace ibmedic::cli

int main(int argc, char** argv) {
  int status = ibmedic::cli::kExitCouldNotRun;
  try {
    status = ibmedic::cli::CommandLine().run(argc, argv);
  } catch (const std::exception& error) {
    static_cast<void>(std::fprintf(stderr, "ibmedic: %s\n", error.what()));
  }
  // No destructors of statics, which a thread that is stuck in a verbs call may still use.
  std::cout.flush();
  static_cast<void>(std::fflush(nullptr));
  std::_Exit(status);
}
