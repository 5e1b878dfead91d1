# -DPRECOMPILE=ON parses the libraries' headers once. The linter reads the sources without that, and
# so still finds a missing include.

option(PRECOMPILE "Precompile the headers of libraries; needs clang and ccache" OFF)

set(plain_headers algorithm array chrono filesystem functional map memory optional set span string
                  unordered_map vector fmt/format.h nlohmann/json.hpp)
set(async_headers utility ${plain_headers} spdlog/spdlog.h boost/asio/any_io_executor.hpp
                  boost/asio/awaitable.hpp boost/asio/this_coro.hpp)

if(PRECOMPILE)
  # A precompiled header holds its own path. So ccache neither keeps it nor hashes it, but takes
  # the .sum beside it, and another checkout still finds its objects.
  set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_SLOPPINESS=pch_defines,time_macros CCACHE_PCH_EXTSUM=1
                                  ccache)
  # CMake would also name the header itself, by a path that ccache hashes as it stands.
  set(CMAKE_CXX_COMPILE_OPTIONS_USE_PCH -Xclang -include-pch -Xclang <PCH_FILE>)
  # So that programs can use the libraries' sets.
  set(CMAKE_CXX_COMPILE_OPTIONS_PIE -fPIC)
endif()

# Makes the set `name` of these HEADERS, for sources that have these OPTIONS and LIBRARIES.
function(ibmedic_precompile name)
  if(NOT PRECOMPILE)
    return()
  endif()
  cmake_parse_arguments(PARSE_ARGV 1 set "" "" "HEADERS;OPTIONS;LIBRARIES")
  file(CONFIGURE OUTPUT ${name}_headers.cpp CONTENT "")
  add_library(${name}_headers OBJECT EXCLUDE_FROM_ALL ${CMAKE_CURRENT_BINARY_DIR}/${name}_headers.cpp)
  set_target_properties(${name}_headers PROPERTIES CXX_COMPILER_LAUNCHER "")
  target_compile_options(${name}_headers PRIVATE ${set_OPTIONS})
  target_link_libraries(${name}_headers PRIVATE ${set_LIBRARIES})
  list(TRANSFORM set_HEADERS REPLACE ".+" "<\\0>")
  target_precompile_headers(${name}_headers PRIVATE ${set_HEADERS})
  file(CONFIGURE OUTPUT CMakeFiles/${name}_headers.dir/cmake_pch.hxx.pch.sum CONTENT "${set_HEADERS}")
endfunction()

function(ibmedic_use_precompiled name)
  if(PRECOMPILE)
    foreach(target ${ARGN})
      target_precompile_headers(${target} REUSE_FROM ${name}_headers)
    endforeach()
  endif()
endfunction()
