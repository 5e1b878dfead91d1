#pragma once

#include <filesystem>

#include "lib/fabric/csv.hpp"
#include "lib/fabric/physical/rows.hpp"

// Tables of bit error rates or modules, with a row for each port: ibdiagnet's exports, UFM's
// telemetry, and mlxlink's amBER.
namespace ibmedic::fabric {

inline constexpr FileLimits kTableLimits{.bytes = 1 << 30, .lines = 10'000'000};

// Where one table has what.
class PortColumns {
 public:
  explicit PortColumns(const CsvReader& table);

  // The columns without which the table is of no use.
  [[nodiscard]] std::vector<std::string> lacking() const;

  // Of the current row. Throws InputError.
  [[nodiscard]] PortRow read() const;

 private:
  using Column = CsvReader::Column;
  struct Gauge {
    std::vector<Column> values;
    Column low;
    Column high;
  };

  [[nodiscard]] Gauge find_lanes(const std::string& way, const std::string& what) const;
  [[nodiscard]] Monitor read_gauge(const Gauge& gauge) const;
  [[nodiscard]] Monitor read_power(const Gauge& gauge) const;
  [[nodiscard]] std::optional<double> read_rate(Column column) const;
  [[nodiscard]] std::shared_ptr<const BitErrorTotals> read_totals() const;
  [[nodiscard]] std::shared_ptr<const Module> read_module() const;
  [[nodiscard]] std::string read_name(Column column) const;

  const CsvReader& table_;
  Column guid_, name_, port_, peer_guid_, peer_name_, peer_port_, time_;
  Column speed_, width_, fec_, minutes_, bits_, downs_;
  std::array<Column, kAllBitErrors.size()> rates_, counts_;
  std::vector<Column> raw_by_lane_;
  Column medium_, vendor_, part_, serial_;
  Gauge temperature_, voltage_, receive_, transmit_, bias_;
};

// Reads such a table, or ibdiagnet2.db_csv. Throws InputError.
std::vector<PortRow> read_port_rows(const std::filesystem::path& path);

}  // namespace ibmedic::fabric
