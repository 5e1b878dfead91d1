#include "daemon/collector/pages.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <map>
#include <nlohmann/json.hpp>

#include "daemon/collector/documents.hpp"
#include "daemon/collector/links_document.hpp"
#include "daemon/collector/metrics_page.hpp"
#include "daemon/collector/past/port_series.hpp"
#include "daemon/collector/queue.hpp"
#include "daemon/common/repairs.hpp"
#include "daemon/common/service.hpp"
#include "daemon/query/answer.hpp"
#include "daemon/query/resolve.hpp"
#include "daemon/web/documents.hpp"
#include "daemon/web/page.hpp"
#include "lib/async/worker.hpp"
#include "lib/base/moment.hpp"
#include "lib/fabric/scanner.hpp"

namespace ibmedic::collector {
namespace {

using Kind = protocol::DocumentRequest::Kind;

net::HttpReply failure_reply(unsigned status, const Error& error) {
  return {status, web::compact({{"error", error.what()}})};
}

net::HttpReply health(const RoundResult& result) {
  const bool stale = Clock::now() - result.time > 1min;
  return health_reply(stale ? Report{.findings = result.report.findings} : result.report);
}

net::HttpReply host_page(const RoundResult& result, const Controls& controls,
                         std::string_view name) {
  std::string host(name);
  if (!result.hosts.contains(name)) {
    try {
      const std::vector<LinkEnd> parts = query::name_parts(result, {host}, 0).ends;
      host = parts.size() == 1 ? parts[0].name : host;
    } catch (const query::NoSuchPart& error) {
      return failure_reply(404, error);
    }
  }
  if (!result.hosts.contains(host)) {
    return net::refusal(404, "no host of that name has reported");
  }
  return {.body = host_document(result, controls.state().drained.contains(host), host)};
}

net::HttpReply ticket_page(const RoundResult& result, std::string_view id) {
  const auto finding = std::ranges::find(result.report.findings, id, &Finding::id);
  if (finding == result.report.findings.end()) {
    return net::refusal(404, "no finding of the report has that id");
  }
  return {.body = web::compact({{"ticket", render_ticket({.findings = {*finding}})}})};
}

std::uint32_t number_in(const std::string& name, std::string_view text, std::uint32_t most) {
  std::uint32_t number = 0;
  const char* const end = std::from_chars(text.begin(), text.end(), number).ptr;
  if (end != text.end() || number < 1 || number > most) {
    throw Error(fmt::format("{} must be a number from 1 to {}", name, most));
  }
  return number;
}

protocol::DocumentRequest request_of(Kind kind, const net::HttpQuery& parameters) {
  static const std::map<Kind, std::vector<std::string>> kParameters = {
      {Kind::kEvents, {"since", "limit", "name", "port", "severity"}},
      {Kind::kSearch, {"name"}},
      {Kind::kShow, {"name"}},
      {Kind::kPath, {"from", "to"}},
      {Kind::kTop, {"by", "since", "limit"}}};
  protocol::DocumentRequest request{.kind = kind};
  if (kind == Kind::kTop) {
    request = {.kind = kind, .name = "errors", .seconds = 30 * 24 * 3600, .limit = 20};
  }
  for (const auto& [key, value] : kind == Kind::kHeat ? net::HttpQuery() : parameters) {
    if (std::ranges::count(kParameters.at(kind), key) == 0) {
      throw Error(fmt::format("the parameters are {}", fmt::join(kParameters.at(kind), ", ")));
    }
    if (key == "port") {
      if (!parameters.contains("name")) {
        throw Error("port goes with a name");
      }
      request.port = static_cast<int>(number_in(key, value, 255));
    } else if (key == "severity") {
      if (value != "warning" && value != "critical") {
        throw Error("severity is warning or critical");
      }
      request.least = value == "warning" ? Severity::kWarning : Severity::kCritical;
    } else if (key == "since") {
      request.seconds = seconds_since(value);
    } else if (key == "limit") {
      request.limit = number_in(key, value, query::kMostEvents);
    } else {
      (key == "to" ? request.to : request.name) = value;
    }
  }
  return request;
}

// NOLINTNEXTLINE(performance-unnecessary-value-param): a coroutine's
Task<net::HttpReply> document_page(Ask ask, Kind kind, net::HttpQuery parameters) {
  unsigned failure = 400;
  try {
    const protocol::DocumentRequest request = request_of(kind, parameters);
    failure = 503;
    protocol::Message answer = co_await ask(request);
    co_return net::HttpReply{.body = std::move(std::get<protocol::ReportReply>(answer).json)};
  } catch (const query::NoSuchPart& error) {
    co_return failure_reply(404, error);
  } catch (const Error& error) {
    co_return failure_reply(failure, error);
  }
}

// A thread for pages that take up to a second, which neither the event loop nor the analysis can
// spare.
class SlowPages {
 public:
  Task<net::HttpReply> make(std::function<net::HttpReply()> render) {
    try {
      const auto turn = co_await queue_.enter();
      co_return co_await worker_.run(
          "the page",
          [render] {
            yield_to_loop();
            return render();
          },
          1min);
    } catch (const Error& error) {
      co_return failure_reply(503, error);
    }
  }

 private:
  Queue queue_;
  Worker worker_{1};
};

// The series are touched only on that thread, since a large fabric has 200,000 ports.
class SeriesPage {
 public:
  // NOLINTNEXTLINE(performance-unnecessary-value-param): a coroutine's
  static Task<> follow(std::shared_ptr<SeriesPage> self,
                       const std::shared_ptr<const RoundResult>* result) {
    for (std::vector<std::weak_ptr<const fabric::Counters>> last;; co_await sleep_for(10s)) {
      const std::shared_ptr<const FabricView> view = (*result)->fabric;
      bool is_new = false;
      last.resize(view->readings.size());
      for (std::size_t index = 0; index < last.size(); ++index) {
        const auto& counters = view->readings[index].counters;
        is_new = std::exchange(last[index], counters).lock() != counters || is_new;
      }
      if (is_new) {
        co_await self->thread_.make([self, view] {
          self->series_.take(*view, unix_now());
          return net::HttpReply();
        });
      }
    }
  }

  Task<net::HttpReply> answer(net::HttpQuery parameters) {
    const auto guid = fabric::Scanner(parameters["guid"]).hex();
    const auto port = fabric::Scanner(parameters["port"]).decimal(UINT8_MAX);
    if (!guid || !port) {
      co_return net::refusal(400, "the parameters are guid and port");
    }
    const fabric::PortKey key{*guid, static_cast<fabric::PortNumber>(*port)};
    co_return co_await thread_.make(
        [this, key] { return net::HttpReply{.body = series_.document(key)}; });
  }

 private:
  PortSeries series_;
  SlowPages thread_;
};

net::HttpReply web_page() {
  return {.body = web::render_page(), .content_type = "text/html; charset=utf-8"};
}

}  // namespace

net::HttpQueries queries(const Executor& executor, const std::shared_ptr<const RoundResult>& result,
                         const Controls& controls, const Ask& ask) {
  const auto slow = std::make_shared<SlowPages>();
  const auto series = std::make_shared<SeriesPage>();
  spawn(executor, SeriesPage::follow(series, &result));
  const auto printed = [slow, &result](std::string (*document)(const RoundResult&)) {
    return [slow, &result, document](const net::HttpQuery&) {
      return slow->make([document, of = result] { return net::HttpReply{.body = document(*of)}; });
    };
  };
  const auto metrics = [slow, &result, &controls](const net::HttpQuery&) {
    const DrainFigures drains{static_cast<double>(controls.state().drained.size()),
                              static_cast<double>(controls.drain_cap(*result)),
                              static_cast<double>(controls.drains_refused())};
    return slow->make([drains, of = result] { return metrics_page(*of, drains); });
  };
  return {{"/v1/events", std::bind_front(document_page, ask, Kind::kEvents)},
          {"/v1/heat", std::bind_front(document_page, ask, Kind::kHeat)},
          {"/v1/search", std::bind_front(document_page, ask, Kind::kSearch)},
          {"/v1/parts", std::bind_front(document_page, ask, Kind::kShow)},
          {"/v1/path", std::bind_front(document_page, ask, Kind::kPath)},
          {"/v1/top", std::bind_front(document_page, ask, Kind::kTop)},
          {"/v1/series", std::bind_front(&SeriesPage::answer, series)},
          {"/v1/topology", printed(topology_document)},
          {"/v1/counters", printed(counters_document)},
          {"/v1/links", printed(links_document)},
          {"/metrics", metrics}};
}

net::HttpRoutes pages(const std::shared_ptr<const RoundResult>& result, const Controls& controls) {
  using Rest = std::string_view;
  return {{"/", [](Rest) { return web_page(); }},
          {"/v1/status", [&](Rest) { return net::HttpReply{.body = status_document(*result)}; }},
          {"/v1/report", [&](Rest) { return net::HttpReply{.body = result->report_json}; }},
          {"/v1/health", [&](Rest) { return health(*result); }},
          {"/v1/tickets/", [&](Rest id) { return ticket_page(*result, id); }},
          {"/v1/hosts/", [&](Rest name) { return host_page(*result, controls, name); }}};
}

}  // namespace ibmedic::collector
