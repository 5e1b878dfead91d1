// `bundle FILE`, and `analyze FILE`.

#include "daemon/bundle/bundle.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <nlohmann/json.hpp>
#include <system_error>

#include "daemon/bundle/archive.hpp"
#include "daemon/cli/client.hpp"
#include "daemon/cli/exports.hpp"
#include "daemon/cli/output.hpp"
#include "daemon/cli/replay.hpp"
#include "lib/base/json_output.hpp"
#include "lib/base/text.hpp"
#include "lib/recording/playback.hpp"
#include "lib/report/symptom.hpp"

namespace ibmedic::cli {
namespace {

void write_new(const std::string& file, const std::string& bytes) {
  const int descriptor = open(file.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  if (descriptor < 0) {
    throw InputError(file, 0, "cannot be made: " + std::generic_category().message(errno));
  }
  close(descriptor);
  std::ofstream stream(file, std::ios::binary);
  stream << bytes;
  stream.close();
  if (!stream) {
    const std::string cause = std::generic_category().message(errno);
    unlink(file.c_str());
    throw InputError(file, 0, "cannot be written: " + cause);
  }
}

// What the collector has added to its findings, and the pipeline does not know.
void take_details(const Report& own, Report& replayed) {
  for (Finding& finding : replayed.findings) {
    for (const Finding& original : own.findings) {
      if (original.code == finding.code && part_id(original.subject) == part_id(finding.subject)) {
        finding.subject = original.subject;
        finding.cable = original.cable;
        finding.jobs = original.jobs;
        finding.since = original.since;
      }
    }
  }
}

void note_differences(const Report& own, Report& replayed) {
  const auto lacking = recording::faults_lacking(replayed, own);
  const auto added = recording::faults_lacking(own, replayed);
  std::vector<std::string>& notes = replayed.notes;
  if (!lacking.empty()) {
    notes.push_back(fmt::format("Only the collector found: {}.", fmt::join(lacking, "; ")));
  }
  if (!added.empty()) {
    notes.push_back(fmt::format("The collector did not find: {}.", fmt::join(added, "; ")));
  }
  if (lacking.empty() && added.empty()) {
    notes.emplace_back("The collector's own report, in the bundle, has the same faults.");
  }
}

}  // namespace

int run_bundle(const Context& context, const std::string& file) {
  if (std::error_code error; std::filesystem::exists(file, error)) {
    throw InputError(file, 0, "exists; a bundle never overwrites");
  }
  require_writable(file);
  Progress progress;
  progress.show("The collector is making the bundle");
  const std::string bytes =
      fetch_document(context.config, {.kind = protocol::DocumentRequest::Kind::kBundle},
                     2 * protocol::kBundleLimit);
  write_new(file, bytes);
  progress.clear();
  print(context.json
            ? json_text(nlohmann::json{{"file", file}, {"bytes", bytes.size()}}, 2) + '\n'
            : wrap(fmt::format("Wrote {} ({}). It has the names and addresses of hosts, and the "
                               "users of jobs, but no key or token.",
                               file, format_bytes(bytes.size()))));
  return kExitOk;
}

int analyze_bundle(const Context& context, const AnalyzeOptions& options) {
  const std::string& file = options.snapshot;
  Progress progress;
  Replay replay(0);
  Report report;
  UnixTime end = 0;
  try {
    std::string packed(std::min(std::filesystem::file_size(file), bundle::kMostPacked + 1), '\0');
    if (!std::ifstream(file, std::ios::binary).read(packed.data(), std::ssize(packed))) {
      throw Error("cannot be read: " + std::generic_category().message(errno));
    }
    if (!packed.starts_with("\x1f\x8b") && packed.find('\0') == std::string::npos) {
      throw Error("is no snapshot's folder and no bundle; give a topology file with --topology");
    }
    if (!options.results.empty() || !options.since.empty() || !options.physical.empty() ||
        !options.cabling.empty() || !options.exports.html.empty()) {
      throw Error("is a bundle, which takes only --json or --format");
    }
    const bundle::Opened opened = bundle::open(packed);
    const recording::Head& head = opened.recording.head;
    end = head.time;
    report = recording::play(opened.recording,
                             [&, follow = replay.follower()](Report& round, UnixTime now) {
                               progress.show(fmt::format("Replaying: {} s to go", end - now));
                               follow(round, now);
                             });
    take_details(opened.report, report);
    report.notes.push_back(fmt::format("Replayed: the {} until {}.",
                                       format_duration(head.end - head.start), format_time(end)));
    note_differences(opened.report, report);
  } catch (const Error& error) {
    throw InputError(file, 0, error.what());
  }
  progress.clear();
  // The severities are those of the site that made it.
  const Context plain{.json = context.json};
  return options.exports.format.empty()
             ? replay.print(plain, std::move(report), end)
             : print_report_as(options.exports.format, plain, std::move(report));
}

}  // namespace ibmedic::cli
