#include <filesystem>

#include "lib/host/interfaces.hpp"
#include "tests/fuzz/fuzzing.hpp"

namespace ibmedic {

void fuzz(std::string_view input) {
  file_with(input, "ipv6_route");
  const std::filesystem::path tables =
      std::filesystem::path(file_with(input, "route")).parent_path();
  require(input.find(host::default_route_interface(tables)) != std::string_view::npos);
}

}  // namespace ibmedic
