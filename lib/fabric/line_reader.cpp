#include "lib/fabric/line_reader.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <system_error>

#include "lib/base/error.hpp"
#include "lib/base/text.hpp"

namespace ibmedic::fabric {
namespace {

constexpr auto kNowhere = std::string_view::npos;
constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
constexpr std::string_view kNoBreakSpace = "\xC2\xA0";
constexpr std::string_view kMadWarning = "ibwarn: [";
constexpr std::string_view kSourceFile = ".c:";

// Each mark starts with a byte that is rare in these files, so the search runs at memchr's speed.
bool is_plain(std::string_view text) {
  constexpr std::array<std::string_view, 5> kMarks{"\r", "\x1b", kNoBreakSpace,
                                                   kMadWarning.substr(2), kSourceFile};
  return std::ranges::all_of(kMarks,
                             [&](std::string_view mark) { return text.find(mark) == kNowhere; });
}

// Where a warning of libibmad or libibnetdisc starts in this line.
std::size_t find_warning(std::string_view line) {
  if (const std::size_t start = line.find(kMadWarning); start != kNowhere) {
    return start;
  }
  // libibnetdisc leads with the name of its source file, as the build spelled it.
  if (line.find(kSourceFile) == kNowhere) {
    return kNowhere;
  }
  constexpr std::array<std::string_view, 4> kSources{"../libibnetdisc/", "./libibnetdisc/",
                                                     "src/query_smp.c:", "src/ibnetdisc.c:"};
  for (const std::string_view source : kSources) {
    if (const std::size_t start = line.find(source); start != kNowhere) {
      return line.starts_with('/') ? 0 : start;
    }
  }
  return kNowhere;
}

// Drops a terminal's colour codes, and mends the blanks of text copied from a page or a mail.
std::string undecorated(std::string_view line) {
  std::string plain;
  while (!line.empty()) {
    const std::size_t end =
        line.starts_with("\x1b[") ? line.find_first_not_of("0123456789;", 2) : kNowhere;
    if (end != kNowhere && line[end] == 'm') {
      line.remove_prefix(end + 1);
    } else if (line.starts_with(kNoBreakSpace)) {
      plain += ' ';
      line.remove_prefix(kNoBreakSpace.size());
    } else {
      plain += line.front();
      line.remove_prefix(1);
    }
  }
  return plain;
}

}  // namespace

LineReader::LineReader(const std::filesystem::path& path, FileLimits limits)
    : path_(path),
      file_(path, std::ios::binary),
      limits_(limits),
      buffer_(std::make_unique_for_overwrite<std::array<char, kMaxLine>>()) {
  if (!file_) {
    fail("cannot be read: " + std::generic_category().message(errno));
  }
  if (std::filesystem::is_directory(path)) {
    fail("is a folder, where a file is needed");
  }
  if (std::filesystem::is_regular_file(path)) {
    require_size(std::filesystem::file_size(path));
  }
  refill();
  if (unread_.find('\0') != kNowhere) {
    fail("is not plain text; unpack it, or save it as UTF-8");
  }
  if (unread_.starts_with(kByteOrderMark)) {
    unread_.remove_prefix(kByteOrderMark.size());
  }
}

void LineReader::fail_at(std::size_t line, const std::string& cause) const {
  throw InputError(path_.string(), line, printable(cause));
}

void LineReader::require_size(std::uint64_t bytes) const {
  if (bytes > limits_.bytes) {
    fail_at(0, "is larger than " + format_bytes(limits_.bytes));
  }
}

bool LineReader::refill() {
  const std::size_t kept = unread_.size();
  if (kept == kMaxLine) {
    fail_at(newlines_ + 1, "the line is longer than " + format_bytes(kMaxLine));
  }
  std::ranges::copy(unread_, buffer_->begin());
  file_.read(buffer_->data() + kept, static_cast<std::streamsize>(kMaxLine - kept));
  if (file_.bad()) {
    fail("cannot be read: " + std::generic_category().message(errno));
  }
  const auto gained = static_cast<std::size_t>(file_.gcount());
  bytes_read_ += gained;
  require_size(bytes_read_);
  unread_ = {buffer_->data(), kept + gained};
  plain_ = is_plain(unread_);
  return gained > 0;
}

// The last byte of the next line's end. That is LF, perhaps after CRs, or CR alone: a terminal's
// log has one between the shell's escape codes and the first line of output.
std::size_t LineReader::find_end() const {
  if (plain_) {
    return unread_.find('\n');
  }
  const auto* end = std::ranges::find_if(unread_, [](char c) { return c == '\n' || c == '\r'; });
  const auto* next = std::find_if(end, unread_.end(), [](char c) { return c != '\r'; });
  if (next == unread_.end()) {
    return kNowhere;
  }
  return static_cast<std::size_t>(next - unread_.begin()) - (*next == '\n' ? 0 : 1);
}

bool LineReader::next_raw() {
  std::size_t end = find_end();
  while (end == kNowhere && refill()) {
    end = find_end();
  }
  if (unread_.empty()) {
    return false;
  }
  if (++lines_read_ > limits_.lines) {
    fail_at(0, fmt::format("has more than {} lines", limits_.lines));
  }
  number_ = newlines_ + 1;
  line_ = unread_.substr(0, end);
  if (!plain_) {
    line_ = line_.substr(0, line_.find('\r'));
    if (line_.find('\x1b') != kNowhere || line_.find(kNoBreakSpace) != kNowhere) {
      line_ = undecorated_ = undecorated(line_);
    }
  }
  terminated_ = end != kNowhere;
  newlines_ += terminated_ && unread_[end] == '\n' ? 1 : 0;
  unread_.remove_prefix(terminated_ ? end + 1 : unread_.size());
  return true;
}

bool LineReader::next() {
  spliced_.clear();
  while (next_raw()) {
    const std::size_t warning = plain_ ? kNowhere : find_warning(line_);
    if (warning == kNowhere && spliced_.empty()) {
      untrimmed_ = line_;
      line_ = trim(line_);
      return true;
    }
    spliced_ += line_.substr(0, warning);
    if (warning == kNowhere || spliced_.size() > kMaxLine) {
      break;
    }
  }
  untrimmed_ = spliced_;
  line_ = trim(spliced_);
  return !spliced_.empty();
}

}  // namespace ibmedic::fabric
