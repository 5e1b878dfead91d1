#include "lib/joblog/jobs.hpp"

#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <filesystem>
#include <map>
#include <span>

#include "lib/base/error.hpp"
#include "lib/joblog/read.hpp"

namespace ibmedic::joblog {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kMostFiles = 200'000;
constexpr std::size_t kMostEvents = 1'000'000;

struct File {
  std::string path;
  bool in_folder = false;
};

void list_folder(const std::string& folder, std::vector<File>& files) {
  const std::size_t before = files.size();
  std::error_code error;
  for (fs::recursive_directory_iterator entry(folder, fs::directory_options::skip_permission_denied,
                                              error);
       !error && entry != fs::recursive_directory_iterator(); entry.increment(error)) {
    if (std::error_code ignored; entry->path().filename().string().starts_with('.')) {
      entry.disable_recursion_pending();
    } else if (entry->is_regular_file(ignored)) {
      files.push_back({entry->path().string(), true});
    }
    if (files.size() > kMostFiles) {
      throw InputError(folder, 0,
                       "has over " + std::to_string(kMostFiles) + " files; give it in parts");
    }
  }
  if (error || files.size() == before) {
    throw InputError(folder, 0, error ? "cannot be read: " + error.message() : "has no file");
  }
  std::ranges::sort(std::span(files).subspan(before), {}, &File::path);
}

struct Job {
  Log log;
  std::string stem;  // which its output and error files share
  std::string path;  // of its latest file
};

// Whether a file's part is more of a job that other files have told of.
bool belongs(const Log& part, const File& file, const Job& job, bool has_number) {
  const Log::Run& own = part.run();
  const Log::Run& known = job.log.run();
  if (job.path == file.path && file.path != "-") {
    return false;
  }
  if (own.started && known.started) {
    return std::abs(*own.started - *known.started) <= Log::kLongestStart &&
           (has_number || own.hosts.size() <= 1 || !known.in_one_file);
  }
  if (has_number || job.stem == fs::path(file.path).replace_extension().string()) {
    return true;
  }
  // A launcher's output has all of a job's hosts, and a rank's file has one.
  if (own.hosts.size() > 1 && known.in_one_file) {
    return false;
  }
  return !file.in_folder || (own.hosts.size() == 1 && !known.hosts.empty() && !known.in_one_file &&
                             fs::path(file.path).parent_path() == fs::path(job.path).parent_path());
}

void read_group(const std::string& number, const std::vector<File>& files,
                const JobReader& reader) {
  constexpr std::size_t kMostTried = 64;
  std::vector<Job> jobs;
  std::size_t events = 0;
  for (const File& file : files) {
    reader.on_file(file.path);
    Log log;
    try {
      read_log(file.path, log);
    } catch (const InputError& error) {
      if (!file.in_folder) {
        throw;
      }
      reader.on_skipped(error.what());
      continue;
    }
    std::vector<Log> parts = log.take_earlier_jobs();
    parts.push_back(std::move(log));
    for (Log& part : parts) {
      std::size_t index = jobs.size();
      const std::size_t oldest = index - std::min(index, kMostTried);
      while (index > oldest && !belongs(part, file, jobs[index - 1],
                                        !number.empty() && job_number_of(file.path) == number)) {
        --index;
      }
      if (index == oldest) {
        index = jobs.size() + 1;
        jobs.push_back({.stem = fs::path(file.path).replace_extension().string()});
      }
      Job& job = jobs[index - 1];
      const std::size_t before = job.log.events().size();
      job.log.absorb(std::move(part));
      job.path = file.path;
      events += job.log.events().size() - before;
    }
    if (events > kMostEvents) {
      throw InputError(file.path, 0, "is more than can be held at once; give the files in parts");
    }
  }
  for (Job& job : jobs) {
    reader.on_job(number, std::move(job.log));
  }
}

}  // namespace

std::string job_number_of(const std::string& path) {
  static const RE2 kOther(R"((?i:rank|node|task|proc|worker|pid|host|gpu)[-_.]?\d+\.\w+$)");
  static const RE2 kNumber(
      R"((?:^|/)slurm[-_](\d+(?:_\d+)?)[^/]*$|\.[oe](\d{3,})$|(?:^|[-_./])(\d{4,9}(?:_\d+)?)\.(?:out|err)$|)"
      R"((?i:job)[-_.]?(\d+)(?:\.\w+|/[^/]+)?$|(?:^|/)(\d{4,9})/[^/]+$)");
  std::array<std::string, 5> found;
  RE2::PartialMatch(path, kNumber, found.data(), &found[1], &found[2], &found[3], &found[4]);
  if (RE2::PartialMatch(path, kOther)) {
    found[2].clear();
  }
  return found[0] + found[1] + found[2] + found[3] + found[4];
}

void read_jobs(const std::vector<std::string>& paths, const JobReader& reader) {
  std::vector<File> files;
  for (const std::string& path : paths) {
    if (std::error_code error; fs::is_directory(path, error)) {
      list_folder(path, files);
    } else {
      files.push_back({path});
    }
  }
  // Shorter numbers first.
  std::map<std::pair<std::size_t, std::string>, std::vector<File>> groups;
  for (const File& file : files) {
    const std::string number = job_number_of(file.path);
    groups[{number.size(), number}].push_back(file);
  }
  // A host's dmesg goes with the one job that there is.
  if (groups.size() == 2 && groups.begin()->first.first == 0) {
    read_group(groups.rbegin()->first.second, files, reader);
    return;
  }
  for (const auto& [number, group] : groups) {
    read_group(number.second, group, reader);
  }
}

}  // namespace ibmedic::joblog
