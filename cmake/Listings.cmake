# Headers that list the files of a folder, so that a new log format or detector is one new file.

# Sets `names` to `pattern` for each source in `folder`, with the file's stem for \\1.
function(list_folder folder pattern)
  file(GLOB names CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/${folder} ${folder}/*.cpp)
  list(TRANSFORM names REPLACE "^(.+)\\.cpp$" "${pattern}")
  list(JOIN names ", " names)
  set(names "${names}" PARENT_SCOPE)
endfunction()

list_folder(lib/joblog/sources "\\1_source()")
file(CONFIGURE OUTPUT generated/log_sources.hpp @ONLY CONTENT [[
#pragma once

#include "lib/joblog/rule.hpp"

namespace ibmedic::joblog {
Source @names@;
inline std::vector<Source> all_sources() { return {@names@}; }
}  // namespace ibmedic::joblog
]])

list_folder(lib/diagnosis/detect "detect_\\1")
file(CONFIGURE OUTPUT generated/detectors.hpp @ONLY CONTENT [[
Detector @names@;
inline constexpr std::array kDetectors{@names@};
]])
