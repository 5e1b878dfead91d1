#pragma once

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "lib/fabric/line_reader.hpp"

namespace ibmedic::fabric {

// Only its letters and digits, in lower case: "Node_GUID" and "node guid" are one name.
std::string plain_name(std::string_view name);

// A table as a tool or a spreadsheet saves it. No message quotes a cell, which may hold a key.
class CsvReader {
 public:
  using Column = std::optional<std::size_t>;  // no value where the table lacks it

  explicit CsvReader(LineReader& lines) : lines_(lines) {}

  // Moves to the first of the next lines that, with a usual separator, is a header which lacks
  // nothing. `lacks` names what this reader's columns lack, and the result is its answer for the
  // line that came nearest.
  std::vector<std::string> find_header(const std::function<std::vector<std::string>()>& lacks,
                                       std::size_t most_lines);

  // The first of these plain names that the header has.
  [[nodiscard]] Column column(std::initializer_list<std::string_view> names) const;
  // The same, where that name comes for the second time.
  [[nodiscard]] Column second_column(std::initializer_list<std::string_view> names) const;

  // Moves to the next row that is neither empty nor the header again.
  bool next();
  // A title, a comment or a total.
  [[nodiscard]] bool has_one_cell() const;
  [[nodiscard]] bool is_whole() const { return cells_.size() >= names_.size(); }

  // These give nothing for a cell that is empty or says "N/A", and throw InputError for one that
  // they cannot read.
  [[nodiscard]] std::string_view text(Column column) const;
  // With a decimal point or comma, and perhaps a unit.
  [[nodiscard]] std::optional<double> number(Column column) const;
  // The same, but a mark before three digits separates thousands. It may be in hex.
  [[nodiscard]] std::optional<double> count(Column column) const;
  [[nodiscard]] std::uint64_t whole(Column column, std::uint64_t most) const;  // else 0
  [[nodiscard]] std::uint64_t guid(Column column) const;                       // the same

  [[noreturn]] void fail(Column column, std::string_view cause) const;

 private:
  bool read_row(char separator, bool may_go_on);

  LineReader& lines_;
  char separator_ = ',';
  std::size_t width_ = 0;  // of the header, with the empty cells at its end
  std::vector<std::string> header_;
  std::vector<std::string> names_;  // the same, plain
  std::vector<std::string> cells_;
};

}  // namespace ibmedic::fabric
