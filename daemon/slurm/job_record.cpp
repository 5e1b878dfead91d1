#include "daemon/slurm/job_record.hpp"

#include <fmt/format.h>
#include <glob.h>
#include <re2/re2.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <iterator>
#include <map>
#include <set>
#include <span>

#include "daemon/common/process.hpp"
#include "lib/base/error.hpp"
#include "lib/base/hostlist.hpp"
#include "lib/base/text.hpp"
#include "lib/fabric/scanner.hpp"

namespace ibmedic::slurm {
namespace {

using Fields = std::map<std::string_view, std::string_view>;

constexpr Duration kPatience = 20s;
constexpr std::size_t kMostRecords = 10'000;
// No name or path holds this, as they may hold a bar.
constexpr char kDelimiter = '\x1f';

// The names are scontrol's.
JobRecord record_of(Fields fields) {
  const auto time = [&](const char* key) -> UnixTime {
    fabric::Scanner scanner(fields[key]);
    const auto seconds = scanner.decimal(UINT32_MAX);
    return scanner.rest().empty() ? static_cast<UnixTime>(seconds.value_or(0)) : 0;
  };
  const std::string_view nodes = fields["NodeList"];
  JobRecord record{
      .job = {std::string(fields["JobId"]), std::string(split(fields["UserId"], '(').front())},
      .number = std::string(fields["JobId"]),
      .name = std::string(fields["JobName"]),
      .state = std::string(split(fields["JobState"], ' ').front()),
      .hosts = expand_hostlist(nodes == "(null)" || nodes.starts_with("None") ? "" : nodes),
      .start = time("StartTime"),
      .end = time("EndTime"),
      .folder = std::string(fields["WorkDir"])};
  if (!fields["ArrayJobId"].empty()) {
    record.job.id = fmt::format("{}_{}", fields["ArrayJobId"], fields["ArrayTaskId"]);
  }
  // Until then, Slurm gives its time limit.
  record.end = record.state == "RUNNING" || record.state == "SUSPENDED" ? 0 : record.end;
  for (const char* key : {"StdOut", "StdErr"}) {
    if (!fields[key].empty() && fields[key] != "(null)" && fields[key] != "/dev/null") {
      record.outputs.emplace_back(fields[key]);
    }
  }
  return record;
}

std::vector<JobRecord> ask_accounts(const std::string& id) {
  const auto ask = [&](const char* more) {
    return parse_sacct(run_program(
        {"sacct", "--jobs=" + id, "--allocations", "--parsable2",
         fmt::format("--delimiter={}", kDelimiter),
         fmt::format("--format=JobID,JobIDRaw,JobName,User,State,NodeList,Start,End,WorkDir{}",
                     more)},
        kPatience));
  };
  try {
    return ask(",StdOut,StdErr");
  } catch (const Error&) {
    return ask("");  // older versions do not keep these
  }
}

std::string escaped(std::string_view text) {
  std::string plain(text);
  RE2::GlobalReplace(&plain, R"([*?[\\])", R"(\\\0)");
  return plain;
}

// As a pattern of glob. A node, step or task may be any.
std::string expand_patterns(re2::StringPiece name, const JobRecord& record) {
  const std::vector<std::string_view> task = split(record.job.id, '_');
  const std::map<std::string, std::string_view> values = {
      {"j", record.number},   {"A", task.front()}, {"a", task.back()},
      {"u", record.job.user}, {"x", record.name},  {"%", "%"}};
  static const RE2 kPattern(R"(([^%]*)%(\d?)\d*(.))", RE2::Latin1);
  std::string expanded;
  std::string before;
  std::string width;
  for (std::string letter; RE2::Consume(&name, kPattern, &before, &width, &letter);) {
    const auto value = values.find(letter);
    expanded += escaped(before);
    expanded += letter == "J"           ? record.number + '*'
                : value == values.end() ? "*"
                                        : fmt::format("{:0>{}}", escaped(value->second),
                                                      width.empty() ? 0 : width[0] - '0');
  }
  return expanded + escaped({name.data(), name.size()});
}

void add_matches(const std::string& pattern, std::set<std::string>& files) {
  glob_t found{};
  // NOLINTNEXTLINE(concurrency-mt-unsafe): a command has one thread here
  if (glob(pattern.c_str(), 0, nullptr, &found) == 0) {
    for (const char* path : std::span(found.gl_pathv, found.gl_pathc)) {
      if (std::error_code error; std::filesystem::is_regular_file(path, error)) {
        files.insert(path);
      }
    }
  }
  globfree(&found);
}

}  // namespace

std::vector<JobRecord> parse_scontrol(std::string_view text) {
  static const std::set<std::string_view> kWholeLine = {"JobName", "WorkDir", "StdOut",
                                                        "StdErr",  "Command", "Comment"};
  std::vector<Fields> jobs;
  for (const std::string_view line : split(text, '\n')) {
    jobs.resize(std::min(jobs.size() + (line.starts_with("JobId=") ? 1 : 0), kMostRecords));
    fabric::Scanner scanner(line);
    while (!jobs.empty() && !scanner.rest().empty()) {
      const std::string_view rest = scanner.rest();
      const std::string_view word = scanner.word();
      const std::string_view key = word.substr(0, word.find('='));
      const bool is_last = kWholeLine.contains(key);
      if (key != word) {
        jobs.back().emplace(key, trim((is_last ? rest : word).substr(key.size() + 1)));
      }
      if (is_last) {
        break;
      }
    }
  }
  std::vector<JobRecord> records;
  std::ranges::transform(jobs, std::back_inserter(records), record_of);
  return records;
}

std::vector<JobRecord> parse_sacct(std::string_view text) {
  static const std::map<std::string_view, std::string_view> kNames = {{"JobIDRaw", "JobId"},
                                                                      {"User", "UserId"},
                                                                      {"State", "JobState"},
                                                                      {"Start", "StartTime"},
                                                                      {"End", "EndTime"}};
  const std::vector<std::string_view> lines = split(trim(text), '\n');
  const std::vector<std::string_view> heading = split(lines.front(), kDelimiter);
  std::vector<JobRecord> records;
  for (const std::string_view line :
       std::span(lines).subspan(1, std::min(lines.size() - 1, kMostRecords))) {
    const std::vector<std::string_view> cells = split(line, kDelimiter);
    Fields fields;
    for (std::size_t column = 0; column < std::min(cells.size(), heading.size()); ++column) {
      const auto name = kNames.find(heading[column]);
      fields[name == kNames.end() ? heading[column] : name->second] = cells[column];
    }
    records.push_back(record_of(fields));
    records.back().job.id = fields["JobID"];
  }
  return records;
}

JobRecord find_job(const std::string& id) {
  if (!RE2::FullMatch(id, R"(\d{1,10}([_+]\d{1,10})?)")) {
    throw Error(fmt::format("\"{}\" is no job's number, such as 1234 or 1234_5", printable(id)));
  }
  setenv("SLURM_TIME_FORMAT", "%s", 1);
  std::vector<JobRecord> records;
  try {
    records = parse_scontrol(run_program({"scontrol", "show", "job", id}, kPatience));
  } catch (const Error& forgotten) {
    try {
      records = ask_accounts(id);
    } catch (const Error& error) {
      throw Error(
          fmt::format("Slurm does not tell of job {}: {}; {}", id, forgotten.what(), error.what()));
    }
  }
  if (records.empty()) {
    throw Error(fmt::format("Slurm knows no job {}", id));
  }
  const auto failed = std::ranges::find_if(records, [](const JobRecord& one) {
    return one.state == "FAILED" || one.state == "NODE_FAIL";
  });
  const JobRecord& record = failed == records.end() ? records.front() : *failed;
  if (record.hosts.empty() || record.start == 0) {
    throw Error(fmt::format("job {} has not run: it is {}", id, printable(record.state)));
  }
  return record;
}

std::vector<std::string> find_logs(const JobRecord& record) {
  const std::string folder = escaped(record.folder) + '/';
  std::set<std::string> files;
  for (const std::string& output : record.outputs) {
    add_matches((output.starts_with('/') ? "" : folder) + expand_patterns(output, record), files);
  }
  // Most sites' names for them hold the job's number.
  for (const char* place : {"", "log/", "logs/"}) {
    for (const std::string& id : {record.job.id, record.number}) {
      for (const char* name : {"*[!0-9]{}.*", "{}.*", "*.[oe]{}"}) {
        if (record.outputs.empty() && !record.folder.empty()) {
          add_matches(folder + place + fmt::format(fmt::runtime(name), escaped(id)), files);
        }
      }
    }
  }
  if (record.outputs.empty()) {
    std::erase_if(files, [](const std::string& file) {
      return !RE2::PartialMatch(file, R"(\.(out|err|log|txt|[oe]\d+)$)");
    });
  }
  return {files.begin(), files.end()};
}

}  // namespace ibmedic::slurm
