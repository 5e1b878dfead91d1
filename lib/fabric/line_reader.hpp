#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <memory>
#include <string>
#include <string_view>

namespace ibmedic::fabric {

// Past these a file is refused, so that reading ends even where a pipe does not.
struct FileLimits {
  std::uint64_t bytes = 128 << 20;
  std::uint64_t lines = 2'000'000;
};

// Streams the saved output of a tool, a line at a time, in bounded memory.
class LineReader {
 public:
  static constexpr std::size_t kMaxLine = 1 << 20;

  explicit LineReader(const std::filesystem::path& path, FileLimits limits = {});

  // For a format that turns out to be a large one.
  void allow(FileLimits limits) { limits_ = limits; }

  // Moves to the next line; false at the end of the file. The warnings of rdma-core's libraries are
  // dropped, also where one landed in the middle of a line, as happens with `2>&1`.
  bool next();

  // Passes over the lines that `take` accepts, as far as they are at hand and need no cleaning.
  // It is for a file with tens of millions. Call next() afterwards.
  void pass_while(const auto& take) {
    for (std::size_t end = 0; plain_ && (end = unread_.find('\n')) != std::string_view::npos &&
                              take(unread_.substr(0, end));
         unread_.remove_prefix(end + 1)) {
      number_ = ++newlines_;
      ++lines_read_;
    }
  }

  // Without its end, outer blanks, colours or byte order mark. Valid until the next call of next().
  [[nodiscard]] std::string_view line() const { return line_; }
  // With its outer blanks, of which a tab may part two cells.
  [[nodiscard]] std::string_view untrimmed_line() const { return untrimmed_; }
  [[nodiscard]] std::size_t number() const { return number_; }
  // False for a last line that has no newline, and so may have been cut.
  [[nodiscard]] bool terminated() const { return terminated_; }
  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

  // Throws InputError, for the current line or another.
  [[noreturn]] void fail(const std::string& cause) const { fail_at(number_, cause); }
  [[noreturn]] void fail_at(std::size_t line, const std::string& cause) const;

 private:
  bool next_raw();
  std::size_t find_end() const;
  bool refill();
  void require_size(std::uint64_t bytes) const;

  std::filesystem::path path_;
  std::ifstream file_;
  FileLimits limits_;
  std::unique_ptr<std::array<char, kMaxLine>> buffer_;
  std::string_view unread_;
  bool plain_ =
      true;  // the buffer has no CR, decoration or warning, so no line is searched for one
  std::string undecorated_;
  std::string spliced_;
  std::string_view line_;
  std::string_view untrimmed_;
  std::size_t number_ = 0;
  std::size_t newlines_ = 0;
  std::uint64_t lines_read_ = 0;
  std::uint64_t bytes_read_ = 0;
  bool terminated_ = true;
};

}  // namespace ibmedic::fabric
