#include "lib/joblog/read.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <cstring>
#include <memory>
#include <system_error>

#include "lib/base/error.hpp"
#include "lib/base/text.hpp"
#include "lib/fabric/physical/mlxlink.hpp"
#include "lib/joblog/scan.hpp"
#include "lib/joblog/wrappers.hpp"

namespace ibmedic::joblog {
namespace {

constexpr std::size_t kBlock = 256 << 10;
constexpr std::size_t kLookAhead = Passage::kRestOfLine + CueFinder::kLongest + Passage::kAfter;

void refuse_compressed(std::string_view start, const std::string& name) {
  constexpr std::array<std::pair<std::string_view, const char*>, 4> kFormats = {
      {{"\x1f\x8b\x08", "zcat"},
       {"\x28\xb5\x2f\xfd", "zstdcat"},
       {"\xfd\x37zXZ", "xzcat"},
       {"BZh91AY", "bzcat"}}};
  for (const auto& [magic, tool] : kFormats) {
    if (start.starts_with(magic)) {
      throw InputError(name, 0,
                       std::string("is compressed; run `") + tool + " FILE | ibmedic explain -`");
    }
  }
}

// Memory is bounded whatever a log's size. These limits make the reading end.
class Meter {
 public:
  Meter(std::FILE* stream, const std::string& name) : name_(name) {
    if (struct stat status{}; fstat(fileno(stream), &status) == 0) {
      require_size(status.st_size);
    }
  }

  void add_block(std::size_t bytes, std::size_t of_text) {
    bytes_ += bytes;
    require_size(bytes_);
    textless_ = of_text > 0 ? 0 : textless_ + bytes;
    if (textless_ > kLongestHole) {
      throw InputError(name_, 0,
                       "has over " + format_bytes(kLongestHole) +
                           " of NUL bytes in a row; run `tr -d '\\0' <FILE | ibmedic explain -`");
    }
  }

 private:
  static constexpr std::uint64_t kLargest = std::uint64_t{64} << 30;
  // A file that was emptied while its job wrote starts with a hole.
  static constexpr std::uint64_t kLongestHole = 1 << 30;

  void require_size(std::uint64_t bytes) const {
    if (bytes > kLargest) {
      throw InputError(name_, 0,
                       "is larger than " + format_bytes(kLargest) +
                           "; run `tail -c 1G FILE | ibmedic explain -`");
    }
  }

  const std::string& name_;
  std::uint64_t bytes_ = 0;
  std::uint64_t textless_ = 0;
};

// Keeps a file's text where that starts like the output of mlxlink.
class PastedText {
 public:
  PastedText(const std::string& name, const Log& log) : name_(name) {
    for (const Log::Pasted& earlier : log.pasted()) {
      room_ -= earlier.text.size();
    }
  }

  void add(std::string_view block, bool first) {
    wanted_ = first ? fabric::is_mlxlink(block) : wanted_;
    too_long_ = too_long_ || (wanted_ && text_.size() + block.size() > room_);
    text_ += wanted_ && !too_long_ ? block : "";
  }

  // A job's own log may start with such output, and be of any length.
  void finish(Log& log) {
    if (too_long_ && !log.recognised()) {
      throw InputError(
          name_, 0,
          "makes over " + format_bytes(kMostBytes) + " of mlxlink's output; give it in parts");
    }
    if (wanted_ && !too_long_) {
      log.keep({name_, std::move(text_)});
    }
  }

 private:
  static constexpr std::size_t kMostBytes = 128 << 20;

  const std::string& name_;
  std::size_t room_ = kMostBytes;
  bool wanted_ = false;
  bool too_long_ = false;
  std::string text_;
};

InputError unreadable(const std::string& name) {
  return {name, 0, "cannot be read: " + std::generic_category().message(errno)};
}

}  // namespace

void read_log(std::FILE* stream, const std::string& name, Log& log) {
  log.begin_file(escape(name));
  Scan scan(log);
  TerminalCodeFilter filter;
  Meter meter(stream, name);
  PastedText pasted(name, log);
  std::vector<char> buffer(Passage::kBefore + kLookAhead + kBlock);
  std::size_t size = 0;
  std::size_t from = 0;
  bool open_line = false;
  bool ends_lines_with_cr = false;
  for (bool first = true, last = false; !last; first = false) {
    const std::size_t got = std::fread(buffer.data() + size, 1, kBlock, stream);
    if (std::ferror(stream) != 0) {
      throw unreadable(name);
    }
    last = got < kBlock;
    if (first) {
      const std::string_view start(buffer.data(), got);
      refuse_compressed(start, name);
      for (const std::string_view mark : {"\xEF\xBB\xBF", "\xFF\xFE", "\xFE\xFF"}) {
        if (start.starts_with(mark)) {
          std::fill_n(buffer.begin(), mark.size(), '\0');
        }
      }
    }
    const std::size_t kept = filter.apply({buffer.data() + size, got});
    meter.add_block(got, kept);
    const std::span<char> block(buffer.data() + size, kept);
    // Elsewhere a CR is a progress bar's, and ends no line that an editor would count.
    ends_lines_with_cr = (first || ends_lines_with_cr) && std::ranges::count(block, '\n') == 0;
    if (ends_lines_with_cr) {
      std::ranges::replace(block, '\r', '\n');
    }
    pasted.add({buffer.data() + size, kept}, first);
    size += kept;
    open_line = size > 0 && buffer[size - 1] != '\n';
    from = scan.run({buffer.data(), size}, from, last ? size : size - std::min(size, kLookAhead));

    const std::size_t spent = from - std::min(from, Passage::kBefore);
    std::memmove(buffer.data(), buffer.data() + spent, size - spent);
    size -= spent;
    from -= spent;
  }
  log.end_file(scan.newlines() + (open_line ? 1 : 0));
  pasted.finish(log);
}

void read_log(const std::string& path, Log& log) {
  if (path == "-") {
    read_log(stdin, "stdin", log);
    return;
  }
  const auto close = [](std::FILE* open) { static_cast<void>(std::fclose(open)); };
  const std::unique_ptr<std::FILE, decltype(close)> file(std::fopen(path.c_str(), "rbe"));
  if (!file) {
    throw unreadable(path);
  }
  read_log(file.get(), path, log);
}

}  // namespace ibmedic::joblog
