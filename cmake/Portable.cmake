# The packages' programs: the same objects, linked again so that they need less of the system. They
# are made on Debian 12, and only on request.

add_library(header_libraries OBJECT EXCLUDE_FROM_ALL packaging/libraries.cpp)
target_link_libraries(header_libraries PRIVATE spdlog::spdlog tomlplusplus::tomlplusplus)
add_library(old_glibc OBJECT EXCLUDE_FROM_ALL packaging/old_glibc.cpp)

# The component `name` is the program with the libraries that follow inside it, and their licences.
function(ibmedic_relink name)
  cmake_parse_arguments(PARSE_ARGV 1 its "" "" "LIBRARIES;LICENSES")
  add_executable(ibmedic_${name} EXCLUDE_FROM_ALL $<TARGET_OBJECTS:ibmedic>)
  set_target_properties(ibmedic_${name} PROPERTIES OUTPUT_NAME ibmedic
                                                   RUNTIME_OUTPUT_DIRECTORY ${name})
  # These come first and whole, so --as-needed drops the shared libraries that follow. Other
  # systems' RE2 and SQLite differ from Debian's, and nodes often lack those for management datagrams.
  target_link_libraries(ibmedic_${name} PRIVATE header_libraries -Wl,--whole-archive -l:libre2.a
                        -l:libsqlite3.a -l:libcsv.a -l:libyaml.a -l:libibmad.a -l:libibumad.a ${its_LIBRARIES}
                        -Wl,--no-whole-archive ibmedic_daemon)
  install(TARGETS ibmedic_${name} COMPONENT ${name} EXCLUDE_FROM_ALL)
  foreach(package libboost1.81-dev libcli11-dev libcsv-dev libfmt-dev libibmad-dev libibumad-dev
                  libre2-dev libspdlog-dev libtomlplusplus-dev libyaml-dev nlohmann-json3-dev
                  ${its_LICENSES})
    string(REGEX REPLACE "-dev$" "" library ${package})
    file(REAL_PATH ${CMAKE_SYSROOT}/usr/share/doc/${package}/copyright license)
    install(FILES ${license} RENAME ${library} DESTINATION ${CMAKE_INSTALL_DOCDIR}/licenses
            COMPONENT ${name} EXCLUDE_FROM_ALL)
  endforeach()
endfunction()

# For Debian 12 and Ubuntu 22.04 and later, with the system's own OpenSSL.
ibmedic_relink(deb)

# For RHEL 8 and later. RHEL 8 and 9 have no OpenSSL in common, and 8 has GCC 8's libstdc++.
set(OLD_GLIBC "" CACHE PATH "A system root with glibc 2.28, against which the tarball is linked")
if(OLD_GLIBC)
  ibmedic_relink(tarball LIBRARIES -l:libssl.a -l:libcrypto.a LICENSES libssl-dev libstdc++-12-dev)
  target_link_libraries(ibmedic_tarball PRIVATE old_glibc -ldl -lrt -l:libpthread.so.0)
  # The old C library comes first, and Debian's folder has the rest.
  target_link_options(ibmedic_tarball PRIVATE -fuse-ld=lld -static-libstdc++
                      LINKER:--sysroot=${OLD_GLIBC},--allow-shlib-undefined -B${OLD_GLIBC}/usr/lib64
                      -L${OLD_GLIBC}/usr/lib64 -L${OLD_GLIBC}/lib64)
endif()
