#pragma once

#include <initializer_list>
#include <span>
#include <string>
#include <string_view>

#include "daemon/common/host_view.hpp"
#include "lib/net/http.hpp"
#include "lib/report/report.hpp"

namespace ibmedic {

// A page in Prometheus's text format. Names get the prefix ibmedic_.
class Metrics {
 public:
  using Labels = std::initializer_list<std::pair<std::string_view, std::string_view>>;

  // The samples that follow belong to it. One whose name ends in _total is a counter.
  void family(std::string_view name, std::string_view help);
  void sample(Labels labels, double value);
  void gauge(std::string_view name, std::string_view help, double value);
  // Of the values as they are now, not of events, so its counts may fall.
  void histogram(std::string_view name, std::string_view help, std::span<const double> bounds,
                 std::span<const double> values);

  void add_report(const Report& report, bool paused);
  void add_ports(const HostViews& hosts);

  net::HttpReply reply();

 private:
  std::string text_;
  std::string name_;
};

}  // namespace ibmedic
