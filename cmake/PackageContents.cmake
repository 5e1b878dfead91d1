# CPack reads this once for each kind of package.

if(CPACK_GENERATOR STREQUAL "TGZ")
  set(components tarball files)
elseif(CPACK_GENERATOR STREQUAL "DEB")
  set(components deb files etc)
else()
  set(components program files etc)
endif()

list(GET CPACK_INSTALL_CMAKE_PROJECTS 0 build_folder)
set(CPACK_INSTALL_CMAKE_PROJECTS "")
foreach(component ${components})
  list(APPEND CPACK_INSTALL_CMAKE_PROJECTS ${build_folder} ibmedic ${component} /)
endforeach()
