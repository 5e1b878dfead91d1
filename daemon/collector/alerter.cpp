#include "daemon/collector/alerter.hpp"

#include <fmt/format.h>
#include <spdlog/spdlog.h>
#include <unistd.h>

#include <array>

#include "daemon/collector/alerts.hpp"
#include "lib/base/secret_file.hpp"
#include "lib/base/text.hpp"
#include "lib/net/http_client.hpp"

namespace ibmedic::collector {

void Alerter::start(const Config& config, const Executor& executor,
                    const std::shared_ptr<const RoundResult>& result) {
  if (const std::string& file = config.alerts.credentials_file; !file.empty()) {
    require_private(file);
    credentials_ = trim(read_small_file(file));
  }
  std::array<char, 256> host{};
  gethostname(host.data(), host.size() - 1);
  page_url_ = config.alerts.page_url.empty()
                  ? fmt::format("http://{}:{}/", host.data(), config.collector.http_port)
                  : config.alerts.page_url;
  for (Url url : config.alerts.alertmanagers) {
    url.path += "/api/v2/alerts";
    spawn(executor, keep_posting(std::move(url), result));
  }
}

Task<> Alerter::keep_posting(Url url, const std::shared_ptr<const RoundResult>& result) {
  const std::string server = url.authority();
  Alerts alerts(page_url_);
  for (;; co_await sleep_for(failures_.contains(server) ? 5s : 1s)) {
    alerts.follow(result->report.findings, unix_now());
    const std::optional<std::string> body = alerts.due(unix_now());
    if (!body) {
      continue;
    }
    try {
      const net::HttpRequest request{url, *body, net::basic_authorization(credentials_)};
      if (const auto answer = co_await net::send_request(resolver_, request, Clock::now() + 10s);
          !answer.ok()) {
        throw Error(fmt::format("the answer is HTTP {}", answer.status));
      }
      alerts.note_delivery(unix_now());
      failures_.erase(server);
    } catch (const std::exception& error) {
      if (std::exchange(failures_[server], error.what()) != error.what()) {
        spdlog::warn("Alertmanager {}: {}", server, error.what());
      }
    }
  }
}

std::vector<std::string> Alerter::notes() const {
  std::vector<std::string> notes;
  notes.reserve(failures_.size());
  for (const auto& [server, failure] : failures_) {
    notes.push_back(fmt::format("Alerts are not reaching {}: {}.", server, failure));
  }
  return notes;
}

}  // namespace ibmedic::collector
