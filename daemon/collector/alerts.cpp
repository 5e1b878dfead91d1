#include "daemon/collector/alerts.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>
#include <nlohmann/json.hpp>

#include "lib/base/hostlist.hpp"
#include "lib/base/json_output.hpp"
#include "lib/base/text.hpp"
#include "lib/report/report.hpp"

namespace ibmedic::collector {
namespace {

using Json = nlohmann::json;

constexpr std::size_t kMostAlerts = 1000;
// An Alertmanager that restarts has forgotten all.
constexpr UnixTime kRemindEvery = 30;
// It takes an alert for resolved after so long, which a collector's restart must not bring about.
constexpr UnixTime kLifetime = 3600;

std::string percent_encoded(std::string_view text) {
  std::string encoded;
  for (const unsigned char c : text) {
    encoded += std::isalnum(c) != 0 || c == '-' || c == '_' || c == '.'
                   ? std::string(1, static_cast<char>(c))
                   : fmt::format("%{:02X}", c);
  }
  return encoded;
}

// As daemon/web/page/address.js has them.
std::string view_of(const Subject& subject) {
  const auto guid = [](std::uint64_t value, const std::string& otherwise) {
    return value == 0 ? otherwise : format_guid(value);
  };
  std::vector<std::string> words;
  if (subject.kind == Subject::Kind::kHost) {
    words = {"host", subject.host};
  } else if (subject.kind == Subject::Kind::kSwitch) {
    words = {"switch", guid(subject.guid, subject.name)};
  } else if (subject.kind == Subject::Kind::kLink) {
    words = {"link"};
  }
  for (const LinkEnd& end : subject.ends) {
    words.insert(words.end(),
                 {end.name, end.device.empty() ? "-" : end.device,
                  end.port == 0 ? "-" : std::to_string(end.port), guid(end.guid, "-")});
  }
  std::ranges::transform(words, words.begin(), percent_encoded);
  return fmt::format("#/{}", fmt::join(words, "/"));
}

Json annotations_of(const Finding& finding) {
  std::vector<std::string> suspects = {describe(finding.subject)};
  for (const Subject& other : finding.alternatives) {
    suspects.push_back(describe(other));
  }
  Json json = {{"code", finding.code},
               {"subject", fmt::format("{}", fmt::join(suspects, ", or "))},
               {"summary", fmt::format("{} on {}: {}", finding.code, suspects[0], finding.summary)},
               {"action", finding.action}};
  put_known(json, "evidence", fmt::format("{}", fmt::join(finding.evidence, "\n")));
  put_known(json, "jobs", finding.jobs ? describe(*finding.jobs) : "");
  put_known(json, "cut_off_hosts", fold_hostlist(finding.cut_off_hosts));
  put_known(json, "state",
            std::string(finding.clearing    ? "clearing"
                        : finding.unchecked ? "not being checked"
                                            : ""));
  return json;
}

bool cuts_off_host(const Finding& finding) {
  return !convicted_host(finding).empty() ||
         (finding.severity == Severity::kCritical && !finding.cut_off_hosts.empty());
}

}  // namespace

void Alerts::end(Alert alert, UnixTime now) {
  alert.ended = std::max(now, alert.finding.since.value_or(0));
  ended_.erase(ended_.begin(), ended_.begin() + (ended_.size() == kMostAlerts ? 1 : 0));
  ended_.push_back(std::move(alert));
  has_news_ = true;
}

void Alerts::follow(const std::vector<Finding>& findings, UnixTime now) {
  std::map<std::string, Alert> before = std::exchange(firing_, {});
  for (const Finding& finding : findings) {
    if (finding.severity == Severity::kInfo ||
        (firing_.size() >= kMostAlerts && !before.contains(finding.id))) {
      continue;
    }
    Alert& alert = firing_[finding.id] = {finding, finding.severity, cuts_off_host(finding)};
    alert.finding.crossing_hosts.clear();
    auto old = before.extract(finding.id);
    if (!old) {
      // One whose silence has ended before its end was told.
      std::erase_if(ended_, [&](const Alert& one) {
        return one.finding.id == finding.id && one.severity == alert.severity &&
               one.is_urgent == alert.is_urgent;
      });
      has_news_ = true;
      continue;
    }
    alert.severity = std::max(alert.severity, old.mapped().severity);
    alert.is_urgent = alert.is_urgent || old.mapped().is_urgent;
    has_news_ = has_news_ || finding.jobs != old.mapped().finding.jobs;
    if (alert.severity != old.mapped().severity || alert.is_urgent != old.mapped().is_urgent) {
      end(std::move(old.mapped()), now);
    }
  }
  for (auto& [id, alert] : before) {
    end(std::move(alert), now);
  }
}

std::optional<std::string> Alerts::due(UnixTime now) const {
  if (!has_news_ && delivered_ != 0 && std::abs(now - delivered_) < kRemindEvery) {
    return std::nullopt;
  }
  Json alerts = Json::array();
  const auto add = [&](const Alert& alert) {
    const Finding& finding = alert.finding;
    alerts.push_back({{"labels",
                       {{"alertname", "RDMAFabricFault"},
                        {"incident", finding.id},
                        {"severity", to_string(alert.severity)},
                        {"urgency", alert.is_urgent ? "now" : "morning"}}},
                      {"annotations", annotations_of(finding)},
                      {"startsAt", format_time(std::min(finding.since.value_or(now), now))},
                      {"endsAt", format_time(alert.ended == 0 ? now + kLifetime : alert.ended)},
                      {"generatorURL", page_url_ + view_of(finding.subject)}});
  };
  std::ranges::for_each(ended_, add);
  for (const auto& [id, alert] : firing_) {
    add(alert);
  }
  return json_text(alerts);
}

void Alerts::note_delivery(UnixTime now) {
  ended_.clear();
  has_news_ = false;
  delivered_ = now;
}

}  // namespace ibmedic::collector
