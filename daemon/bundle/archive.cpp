#include "daemon/bundle/archive.hpp"

#include <archive.h>
#include <archive_entry.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <memory>
#include <vector>

#include "lib/base/error.hpp"
#include "lib/base/text.hpp"
#include "lib/base/time.hpp"

namespace ibmedic::bundle {
namespace {

using Archive = std::unique_ptr<archive, int (*)(archive*)>;

la_ssize_t check(const Archive& handle, la_ssize_t result, std::string_view what) {
  if (result < ARCHIVE_OK) {
    const char* cause = archive_error_string(handle.get());
    throw Error(fmt::format("{} ({})", what, printable(cause == nullptr ? "damaged" : cause)));
  }
  return result;
}

[[noreturn]] void refuse_size() {
  throw Error(fmt::format("is past a bundle's limit of {}, or {} unpacked",
                          format_bytes(kMostPacked), format_bytes(kMostUnpacked)));
}

la_ssize_t append(archive* /*writer*/, void* packed, const void* bytes, std::size_t size) {
  static_cast<std::string*>(packed)->append(static_cast<const char*>(bytes), size);
  return static_cast<la_ssize_t>(size);
}

}  // namespace

std::string pack(const Files& files) {
  constexpr std::string_view kFailure = "cannot be packed";
  std::string packed;
  std::int64_t unpacked = 0;
  const Archive writer(archive_write_new(), archive_write_free);
  check(writer, archive_write_add_filter_gzip(writer.get()), kFailure);
  check(writer, archive_write_set_format_ustar(writer.get()), kFailure);
  archive_write_set_bytes_in_last_block(writer.get(), 1);
  check(writer, archive_write_open(writer.get(), &packed, nullptr, append, nullptr), kFailure);
  for (const auto& [path, content] : files) {
    const std::unique_ptr<archive_entry, void (*)(archive_entry*)> entry(archive_entry_new(),
                                                                         archive_entry_free);
    archive_entry_set_pathname(entry.get(), path.c_str());
    archive_entry_set_mode(entry.get(), AE_IFREG | 0644);
    archive_entry_set_size(entry.get(), std::ssize(content));
    archive_entry_set_mtime(entry.get(), unix_now(), 0);
    check(writer, archive_write_header(writer.get(), entry.get()), kFailure);
    check(writer, archive_write_data(writer.get(), content.data(), content.size()), kFailure);
    unpacked += std::ssize(content);
  }
  check(writer, archive_write_close(writer.get()), kFailure);
  if (packed.size() > kMostPacked || unpacked > kMostUnpacked) {
    refuse_size();
  }
  return packed;
}

Files unpack(std::string_view packed, const std::set<std::string>& wanted) {
  constexpr std::string_view kFailure = "is no whole .tar.gz";
  constexpr int kMostEntries = 1000;
  if (packed.size() > kMostPacked) {
    refuse_size();
  }
  const Archive reader(archive_read_new(), archive_read_free);
  check(reader, archive_read_support_filter_gzip(reader.get()), kFailure);
  check(reader, archive_read_support_format_tar(reader.get()), kFailure);
  check(reader, archive_read_open_memory(reader.get(), packed.data(), packed.size()), kFailure);
  Files files;
  std::int64_t room = kMostUnpacked;
  archive_entry* entry = nullptr;
  for (int entries = 0;
       check(reader, archive_read_next_header(reader.get(), &entry), kFailure) != ARCHIVE_EOF;) {
    const char* name = archive_entry_pathname(entry);
    const std::string path = name == nullptr ? "/" : name;
    const std::vector<std::string_view> steps = split(path, '/');
    const mode_t type = archive_entry_filetype(entry);
    if (path.starts_with('/') || std::ranges::count(steps, "..") > 0 ||
        (type != AE_IFREG && type != AE_IFDIR) || archive_entry_hardlink(entry) != nullptr) {
      throw Error(
          fmt::format("holds {:.200}, which is a link or leads outside it", printable(path)));
    }
    const std::int64_t size = archive_entry_size(entry);
    if (size < 0 || size > room || ++entries > kMostEntries) {
      refuse_size();
    }
    room -= size;
    if (!wanted.contains(std::string(steps.back()))) {
      continue;
    }
    // Piece by piece, since its size is only a claim.
    std::string& content = files[std::string(steps.back())] = "";
    std::array<char, 1 << 16> piece{};
    while (const la_ssize_t read = check(
               reader, archive_read_data(reader.get(), piece.data(), piece.size()), kFailure)) {
      content.append(piece.data(), read);
    }
  }
  return files;
}

}  // namespace ibmedic::bundle
