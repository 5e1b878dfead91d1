#include "lib/report/finding.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <span>

#include "lib/base/text.hpp"

namespace ibmedic {

std::string Subject::own_host() const {
  if (kind == Kind::kLink && !ends.empty()) {
    return ends.front().host;
  }
  return kind == Kind::kHost ? host : "";
}

const char* to_string(Severity severity) {
  switch (severity) {
    case Severity::kCritical:
      return "critical";
    case Severity::kWarning:
      return "warning";
    default:
      return "info";
  }
}

std::string describe(const LinkEnd& end) {
  std::string text = end.device.empty() ? end.name : std::string(trim(end.host + " " + end.device));
  if (text.empty()) {
    text = format_guid(end.guid);
  }
  if (end.port == 0 && end.labels && !end.labels->label.empty()) {
    text += ' ' + end.labels->label;
  }
  if (!end.address.empty() && end.address != end.name) {
    text += " at " + end.address;
  }
  return end.port == 0 ? text : fmt::format("{} port {}", text, end.port);
}

std::string describe_with_labels(const LinkEnd& end) {
  std::vector<std::string> more;
  if (end.labels) {
    more = {end.labels->label.empty() || end.port == 0 ? "" : "label " + end.labels->label,
            end.labels->place};
    std::erase(more, "");
  }
  return more.empty() ? describe(end)
                      : fmt::format("{} ({})", describe(end), fmt::join(more, ", "));
}

std::string describe(const std::vector<Job>& jobs) {
  constexpr std::size_t kMostNamed = 12;
  std::string text;
  for (const Job& job : std::span(jobs).first(std::min(jobs.size(), kMostNamed))) {
    text += fmt::format("{}{} ({})", text.empty() ? "" : ", ", job.id, job.user);
  }
  return jobs.empty()               ? "none"
         : jobs.size() > kMostNamed ? fmt::format("{} and {} more", text, jobs.size() - kMostNamed)
                                    : text;
}

std::string describe(const Subject& subject) {
  switch (subject.kind) {
    case Subject::Kind::kHost:
      return describe(LinkEnd{.name = subject.host,
                              .port = subject.port,
                              .host = subject.host,
                              .device = subject.device});
    case Subject::Kind::kLink:
      return subject.ends.size() == 2
                 ? fmt::format("link {} - {}", describe(subject.ends[0]), describe(subject.ends[1]))
                 : "link of " + describe(subject.ends.at(0));
    case Subject::Kind::kSwitch:
      return "switch " + describe(LinkEnd{.name = subject.name, .guid = subject.guid});
    case Subject::Kind::kPair:
      return fmt::format("path between {}", fmt::join(subject.hosts, " and "));
    case Subject::Kind::kJob:
      return "the job";
    default:
      return "the fabric";
  }
}

}  // namespace ibmedic
