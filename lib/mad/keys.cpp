#include "lib/mad/keys.hpp"

#include <charconv>

#include "lib/base/error.hpp"
#include "lib/base/secret_file.hpp"
#include "lib/base/text.hpp"
#include "lib/fabric/line_reader.hpp"
#include "lib/fabric/scanner.hpp"

namespace ibmedic::mad {

std::uint64_t read_m_key(const std::string& file) {
  if (file.empty()) {
    return 0;
  }
  require_private(file);
  const std::string content = read_small_file(file, 4096);
  const std::string_view text = trim(content);
  // Without it, digits could be meant as decimal.
  const bool hex = text.starts_with("0x") || text.starts_with("0X");
  const char* const end = std::to_address(text.end());
  std::uint64_t key = 0;
  const auto read = std::from_chars(std::to_address(text.begin() + (hex ? 2 : 0)), end, key, 16);
  if (!hex || read.ec != std::errc() || read.ptr != end) {
    throw InputError(file, 0, "must hold the M_Key alone, as in 0x8000000000000001");
  }
  return key;
}

VendorKeys read_vendor_keys(const std::string& file) {
  VendorKeys keys;
  if (file.empty()) {
    return keys;
  }
  require_private(file);
  for (fabric::LineReader lines(file); lines.next();) {
    if (lines.line().empty() || lines.line().starts_with('#')) {
      continue;
    }
    fabric::Scanner scanner(lines.line());
    const auto guid = scanner.hex();
    const auto key = scanner.rest().starts_with("0x") ? scanner.hex() : std::nullopt;
    if (!guid || !key || !scanner.rest().empty()) {
      lines.fail("expected a GUID and its key, as in: 0x0002c90300001234 0x8000000000000001");
    }
    keys[*guid] = *key;
  }
  return keys;
}

}  // namespace ibmedic::mad
