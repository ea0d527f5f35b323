# The part of the installation that depends on the prefix, which `cmake --install` may change.
set(bin "${CMAKE_INSTALL_PREFIX}/bin")
set(etc "${CMAKE_INSTALL_PREFIX}/etc/ramet")
if(CMAKE_INSTALL_PREFIX STREQUAL "/usr")
  set(etc /etc/ramet)
endif()

configure_file("${source}/packaging/ramet.service.in"
               "$ENV{DESTDIR}${CMAKE_INSTALL_PREFIX}/lib/systemd/system/ramet.service" @ONLY)
file(MAKE_DIRECTORY "$ENV{DESTDIR}${etc}/config.d" "$ENV{DESTDIR}${etc}/users.d")

# An operator's configuration is never replaced.
foreach(file installed/config.xml single/users.xml)
  cmake_path(GET file FILENAME name)
  if(NOT EXISTS "$ENV{DESTDIR}${etc}/${name}")
    file(INSTALL "${source}/conf/${file}" DESTINATION "${etc}")
  endif()
endforeach()
