#include "lib/fabric/csv.hpp"

#include <csv.h>
#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <memory>
#include <span>

#include "lib/base/text.hpp"
#include "lib/fabric/scanner.hpp"

namespace ibmedic::fabric {
namespace {

constexpr std::size_t kMostColumns = 4096;

struct Row {
  std::vector<std::string> cells;
  bool ended = false;
};

bool is_unit(std::string_view text) {
  constexpr std::array<std::string_view, 8> kUnits{"", "c", "dbm", "mw", "uw", "ma", "mv", "min"};
  return std::ranges::count(kUnits, plain_name(text)) > 0 && text.find('.') == std::string::npos;
}

std::optional<double> parse_number(std::string text) {
  std::ranges::replace(text, ',', '.');
  double value = 0;
  const char* const last = text.data() + text.size();
  const auto [end, error] =
      std::from_chars(text.data() + (text.starts_with('+') ? 1 : 0), last, value);
  return error == std::errc() && std::isfinite(value) && is_unit({end, last}) ? std::optional(value)
                                                                              : std::nullopt;
}

std::string without_thousands(std::string_view text) {
  const auto is_digit = [&](std::size_t at) {
    return at < text.size() && text[at] >= '0' && text[at] <= '9';
  };
  const bool scientific = text.find_first_of("eE") != std::string_view::npos;
  std::string plain;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const bool separates = std::string_view(",. '").find(text[at]) != std::string_view::npos &&
                           is_digit(at + 1) && is_digit(at + 2) && is_digit(at + 3) &&
                           !is_digit(at + 4);
    if (scientific || !separates) {
      plain += text[at];
    }
  }
  return plain;
}

}  // namespace

std::string plain_name(std::string_view name) {
  std::string plain;
  for (const unsigned char c : name) {
    if (std::isalnum(c) != 0) {
      plain += static_cast<char>(std::tolower(c));
    }
  }
  return plain;
}

// A quoted cell may go on in the next lines.
bool CsvReader::read_row(char separator, bool may_go_on) {
  csv_parser parser{};
  csv_init(&parser, CSV_REPALL_NL);
  const std::unique_ptr<csv_parser, decltype(&csv_free)> owner(&parser, csv_free);
  csv_set_delim(&parser, separator);
  csv_set_blk_size(&parser, 4096);
  csv_set_space_func(&parser, [](unsigned char c) { return c == ' ' ? 1 : 0; });
  const auto add_cell = [](void* text, std::size_t size, void* row) {
    if (auto& cells = static_cast<Row*>(row)->cells; cells.size() <= kMostColumns) {
      cells.emplace_back(trim({static_cast<const char*>(text), size}));
    }
  };
  const auto end_row = [](int, void* row) { static_cast<Row*>(row)->ended = true; };

  Row row;
  const std::size_t first_line = lines_.number();
  for (std::size_t size = 0; !row.ended;) {
    const std::string line = std::string(lines_.untrimmed_line()) + '\n';
    csv_parse(&parser, line.data(), line.size(), add_cell, end_row, &row);
    size += line.size();
    if (!row.ended && !may_go_on) {
      return false;
    }
    if (!row.ended && (size > LineReader::kMaxLine || !lines_.next())) {
      lines_.fail_at(first_line, "a quotation mark is never closed");
    }
  }
  if (row.cells.size() > kMostColumns) {
    lines_.fail(fmt::format("has more than {} columns", kMostColumns));
  }
  cells_ = std::move(row.cells);
  return true;
}

std::vector<std::string> CsvReader::find_header(
    const std::function<std::vector<std::string>()>& lacks, std::size_t most_lines) {
  names_.clear();
  std::vector<std::string> fewest = lacks();
  for (std::size_t tried = 0; tried < most_lines && lines_.next();
       tried += lines_.line().empty() ? 0 : 1) {
    for (const char separator : {',', ';', '\t', '|'}) {
      if (!read_row(separator, false)) {
        continue;
      }
      width_ = cells_.size();
      while (!cells_.empty() && cells_.back().empty()) {
        cells_.pop_back();
      }
      separator_ = separator;
      header_ = cells_;
      names_.resize(header_.size());
      std::ranges::transform(header_, names_.begin(), plain_name);
      if (std::vector<std::string> lacking = lacks(); lacking.size() < fewest.size()) {
        fewest = std::move(lacking);
      }
      if (fewest.empty()) {
        return fewest;
      }
    }
  }
  return fewest;
}

CsvReader::Column CsvReader::column(std::initializer_list<std::string_view> names) const {
  for (const std::string_view name : names) {
    if (const auto found = std::ranges::find(names_, name); found != names_.end()) {
      return found - names_.begin();
    }
  }
  return std::nullopt;
}

CsvReader::Column CsvReader::second_column(std::initializer_list<std::string_view> names) const {
  const Column first = column(names);
  for (std::size_t index = first ? *first + 1 : names_.size(); index < names_.size(); ++index) {
    if (names_[index] == names_[first.value_or(0)]) {
      return index;
    }
  }
  return std::nullopt;
}

bool CsvReader::next() {
  while (lines_.next()) {
    read_row(separator_, true);
    const std::span<const std::string> named =
        std::span(cells_).first(std::min(cells_.size(), names_.size()));
    if (std::ranges::all_of(cells_, &std::string::empty) || std::ranges::equal(named, header_)) {
      continue;
    }
    if (!std::ranges::all_of(std::span(cells_).subspan(std::min(cells_.size(), width_)),
                             &std::string::empty)) {
      lines_.fail("has more cells than the header has columns");
    }
    if (!lines_.terminated() && !is_whole() && !has_one_cell()) {
      lines_.fail("the file ends in the middle of this row; it is truncated");
    }
    return true;
  }
  return false;
}

bool CsvReader::has_one_cell() const {
  return std::ranges::count_if(cells_, &std::string::empty) + 1 == std::ssize(cells_);
}

std::string_view CsvReader::text(Column column) const {
  if (!column || *column >= cells_.size()) {
    return {};
  }
  constexpr std::array<std::string_view, 6> kUnknown{"", "na", "err", "nan", "null", "none"};
  const std::string& cell = cells_[*column];
  return cell.size() <= 4 && std::ranges::count(kUnknown, plain_name(cell)) > 0 ? std::string_view()
                                                                                : cell;
}

std::optional<double> CsvReader::number(Column column) const {
  const std::string_view cell = text(column);
  const std::optional<double> value = parse_number(std::string(cell));
  if (!value && !cell.empty()) {
    fail(column, "is no number");
  }
  return value;
}

std::optional<double> CsvReader::count(Column column) const {
  const std::string_view cell = text(column);
  // ibdiagnet writes either for a counter that a port lacks.
  if (cell.empty() || cell == "-1" || cell.starts_with("0xfffffffffffffff")) {
    return std::nullopt;
  }
  if (Scanner scanner(cell); cell.starts_with("0x")) {
    if (const auto value = scanner.hex(); value && scanner.rest().empty()) {
      return static_cast<double>(*value);
    }
  } else if (const auto value = parse_number(without_thousands(cell)); value >= 0 && value < 1e30) {
    return value;
  }
  fail(column, "is no count");
}

std::uint64_t CsvReader::whole(Column column, std::uint64_t most) const {
  const double value = count(column).value_or(0);
  if (value > static_cast<double>(most) || value != std::floor(value)) {
    fail(column, fmt::format("is no whole number up to {}", most));
  }
  return static_cast<std::uint64_t>(value);
}

std::uint64_t CsvReader::guid(Column column) const {
  std::string cell(text(column));
  std::erase(cell, ':');
  Scanner scanner(cell);
  const auto value = scanner.hex();
  if (!cell.empty() && (!value || !scanner.rest().empty())) {
    fail(column, "is no GUID; a spreadsheet may have made a number of it");
  }
  return value.value_or(0);
}

void CsvReader::fail(Column column, std::string_view cause) const {
  lines_.fail(fmt::format("the cell under \"{}\" {}", header_.at(column.value_or(0)), cause));
}

}  // namespace ibmedic::fabric
