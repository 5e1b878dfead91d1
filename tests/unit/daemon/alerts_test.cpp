#include "daemon/collector/alerts.hpp"

#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

namespace ibmedic::collector {
namespace {

using testing::ElementsAre;

constexpr UnixTime kStart = 1'800'000'000;

// Follows one finding, and gives "URGENCY firing" or "URGENCY ended" for each alert that is sent.
std::vector<std::string> deliver(Alerts& alerts, std::optional<Severity> severity, UnixTime after) {
  const Finding finding{.code = "packet_loss",
                        .severity = severity.value_or(Severity::kInfo),
                        .subject = {.kind = Subject::Kind::kHost, .host = "a"},
                        .since = kStart,
                        .id = "1"};
  const UnixTime now = kStart + after;
  alerts.follow(std::vector(severity ? 1 : 0, finding), now);
  std::vector<std::string> sent;
  if (const auto body = alerts.due(now)) {
    for (const auto& alert : nlohmann::json::parse(*body)) {
      sent.push_back(alert["labels"]["urgency"].get<std::string>() +
                     (alert["endsAt"] > format_time(now) ? " firing" : " ended"));
    }
    alerts.note_delivery(now);
  }
  return sent;
}

TEST(Alerts, AnIncidentPagesOnceWhenItCutsAHostOffAndNotAgainAsItFades) {
  Alerts alerts("");
  EXPECT_THAT(deliver(alerts, Severity::kWarning, 0), ElementsAre("morning firing"));
  EXPECT_THAT(deliver(alerts, Severity::kWarning, 5), ElementsAre());
  EXPECT_THAT(deliver(alerts, Severity::kCritical, 6), ElementsAre("morning ended", "now firing"));
  EXPECT_THAT(deliver(alerts, Severity::kWarning, 40), ElementsAre("now firing"));
  EXPECT_THAT(deliver(alerts, std::nullopt, 41), ElementsAre("now ended"));
  EXPECT_THAT(deliver(alerts, std::nullopt, 100), ElementsAre());
}

TEST(Alerts, AnEndThatCouldNotBeToldIsToldLater) {
  Alerts alerts("");
  deliver(alerts, Severity::kWarning, 0);
  alerts.follow({}, kStart + 10);
  EXPECT_THAT(deliver(alerts, std::nullopt, 600), ElementsAre("morning ended"));
}

}  // namespace
}  // namespace ibmedic::collector
