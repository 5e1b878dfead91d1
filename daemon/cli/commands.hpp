#pragma once

#include <string>
#include <vector>

#include "lib/base/time.hpp"
#include "lib/config/config.hpp"

namespace ibmedic::cli {

inline constexpr int kExitOk = 0;
inline constexpr int kExitCritical = 1;
inline constexpr int kExitCouldNotRun = 2;

// What every command gets. A command returns its exit status, or throws for kExitCouldNotRun.
struct Context {
  Config config;
  bool json = false;
};

struct CheckOptions {
  std::string nodelist;
  std::string timeout = "10s";
  std::string sysfs;
  std::string wait;
  std::string format;
  std::string state;
  int ranks = 0;
  bool drain = false;
  bool verbose = false;
};

struct ProbeOptions {
  std::string host;
  bool drills = false;
  std::string soak;
};

// A part in any spelling, which only its resolver takes apart.
struct PartName {
  std::vector<std::string> words;

  [[nodiscard]] std::string text() const {
    std::string text;
    for (const std::string& word : words) {
      text += (&word == words.data() ? "" : " ") + word;
    }
    return text;
  }
};

struct SilenceOptions {
  PartName part;
  std::string duration;
  std::string reason;
  bool end = false;
  bool list = false;
  bool allow_jobs = false;
  std::string from;
  bool all = false;
  bool with_leaves = false;
};

struct PauseOptions {
  std::string duration;
  std::string reason;
};

struct SurveyOptions {
  std::string time = "15s";
  std::string collector;  // set on the nodes, where it starts an agent
  std::uint16_t port = 0;
};

struct FabricFiles {
  std::string topology;
  std::string routes;
  std::string node_name_map;
};

// Other forms of a report.
struct ExportOptions {
  std::string html;    // a file to write the page to
  std::string format;  // "csv", "ticket" or empty
};

struct ReportOptions {
  ExportOptions exports;
  bool bad_hosts = false;
};

// Of `accept` and `verify`.
struct LoadOptions {
  PartName part;  // to verify
  ExportOptions exports;
  std::vector<std::string> cabling;
  std::string load = "10m";
  std::string nodelist;
  bool busy = false;
};

struct HistoryOptions {
  PartName part;
  std::string since = "24h";
  std::string format;
  bool verbose = false;
};

// Of `show` and `path`.
struct ShowOptions {
  PartName part;
  std::string from;
  std::string to;
  FabricFiles files;  // in place of a collector
};

struct TopOptions {
  std::string by = "errors";
  std::string since = "30d";
  std::uint32_t limit = 20;
};

struct AnalyzeOptions {
  ExportOptions exports;
  FabricFiles files;
  std::string results;
  std::vector<std::string> physical;
  std::vector<std::string> cabling;
  std::string snapshot;  // or a bundle
  std::string since;
};

struct SnapshotOptions {
  std::string folder;
  std::string fabric;
};

struct ExplainOptions {
  std::vector<std::string> logs;
  std::string since;
  std::string until;
  std::string job;
  std::string format;
  FabricFiles files;
};

int run_agent(const Context& context);
int run_collector(const Context& context);
int run_keygen(const std::string& file);
int run_check(const Context& context, const CheckOptions& options);
int run_probe(const Context& context, const ProbeOptions& options);
int run_report(const Context& context, const ReportOptions& options);
int run_history(const Context& context, const HistoryOptions& options);
int run_show(const Context& context, const ShowOptions& options);
int run_path(const Context& context, const ShowOptions& options);
int run_top(const Context& context, const TopOptions& options);
int run_bundle(const Context& context, const std::string& file);
int run_forget(const Context& context, const PartName& part);
int run_silence(const Context& context, const SilenceOptions& options);
int run_pause(const Context& context, const PauseOptions& options);
int run_survey(const Context& context, const SurveyOptions& options);
int run_load(const Context& context, const LoadOptions& options);
int run_explain(const Context& context, const ExplainOptions& options);
int run_snapshot(const Context& context, const SnapshotOptions& options);
int run_plan(const Context& context, const FabricFiles& files, bool of_load);
int run_analyze(const Context& context, const AnalyzeOptions& options);

}  // namespace ibmedic::cli
