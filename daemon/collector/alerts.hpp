#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "lib/report/finding.hpp"

namespace ibmedic::collector {

// What one Alertmanager is to be told: an alert for each incident. It has no clock and no socket.
class Alerts {
 public:
  explicit Alerts(std::string page_url) : page_url_(std::move(page_url)) {}

  void follow(const std::vector<Finding>& findings, UnixTime now);

  // The body for /api/v2/alerts, where there is news or a reminder is due.
  [[nodiscard]] std::optional<std::string> due(UnixTime now) const;
  // That has arrived.
  void note_delivery(UnixTime now);

 private:
  // Labels are an alert's identity, so these only ever rise.
  struct Alert {
    Finding finding;
    Severity severity = Severity::kInfo;
    bool is_urgent = false;
    UnixTime ended = 0;
  };

  void end(Alert alert, UnixTime now);

  std::string page_url_;
  std::map<std::string, Alert> firing_;  // by the incident's id
  std::vector<Alert> ended_;             // and not yet told
  bool has_news_ = false;
  UnixTime delivered_ = 0;
};

}  // namespace ibmedic::collector
