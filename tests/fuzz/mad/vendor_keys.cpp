#include <filesystem>

#include "lib/mad/keys.hpp"
#include "tests/fuzz/fuzzing.hpp"

namespace ibmedic {

void fuzz(std::string_view input) {
  const std::string file = file_with(input);
  std::filesystem::permissions(file, std::filesystem::perms::owner_all);
  require(mad::read_vendor_keys(file).size() <= input.size() / 4);
}

}  // namespace ibmedic
