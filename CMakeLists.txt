cmake_minimum_required(VERSION 3.25)
project(ramet VERSION 0.1.0 LANGUAGES C)

option(RAMET_WERROR "Treat warnings as errors" OFF)
set(RAMET_SANITIZE "" CACHE STRING "Sanitizers, such as address,undefined or thread")

set(CMAKE_C_STANDARD 17)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_C_FLAGS_RELEASE "-O2 -g1")
set(CMAKE_C_FLAGS_DEBUG "-Og -g -DRAMET_DEBUG")

include_directories(${PROJECT_SOURCE_DIR})
add_compile_definitions(_GNU_SOURCE THREADED)
# SQL's integers wrap, and columns are bytes read as any type.
add_compile_options(-Wall -Wextra -Wshadow -Wvla -Wformat=2 -Wmissing-prototypes -fwrapv
                    -Wno-missing-field-initializers
                    -fno-strict-aliasing -fno-math-errno -ffile-prefix-map=${PROJECT_SOURCE_DIR}/=)
if(RAMET_WERROR)
  add_compile_options(-Werror)
endif()

set(libraries zookeeper_mt event_core event_pthreads zstd lz4 z sqlite3 http_parser xxhash pcre2-8
              ssl crypto expat edit utf8proc gmp pq rdkafka pthread m)
if(RAMET_SANITIZE)
  add_compile_options(-fsanitize=${RAMET_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${RAMET_SANITIZE})
else()
  # Reuses freed column buffers, where glibc would return them and fault them in again.
  set(allocator jemalloc)
endif()

# Object libraries, because an archive would drop the files that only register themselves.
set(layers base sql compute keeper-client storage server)
foreach(layer ${layers})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${layer}/*.c)
  list(FILTER sources EXCLUDE REGEX "server/cli/main.c$")
  if(sources)
    add_library(${layer} OBJECT ${sources})
    list(APPEND objects $<TARGET_OBJECTS:${layer}>)
  endif()
endforeach()

# The folders that hold typed loops.
file(GLOB_RECURSE kernels CONFIGURE_DEPENDS compute/column/*.c compute/aggregates/*.c compute/functions/*.c
     compute/operators/*.c storage/encoding/*.c storage/schema/*.c storage/part/*.c)
set_source_files_properties(${kernels} PROPERTIES COMPILE_OPTIONS
                            "$<$<CONFIG:Release>:-O3>")

file(GLOB console_files CONFIGURE_DEPENDS console/*)
set_source_files_properties(server/listeners/console.c PROPERTIES OBJECT_DEPENDS "${console_files}")

add_executable(ramet server/cli/main.c ${objects})
target_compile_definitions(ramet PRIVATE RAMET_VERSION="${PROJECT_VERSION}")
target_compile_definitions(ramet PRIVATE $<$<BOOL:${allocator}>:RAMET_JEMALLOC>)
target_link_libraries(ramet ${allocator} ${libraries})

install(TARGETS ramet DESTINATION bin)
install(FILES packaging/ramet.1 DESTINATION share/man/man1)
install(FILES packaging/completion.bash DESTINATION share/bash-completion/completions RENAME ramet)
install(FILES packaging/ramet.sysusers DESTINATION lib/sysusers.d RENAME ramet.conf)
install(FILES README.md DESTINATION share/doc/ramet)
install(DIRECTORY docs conf DESTINATION share/doc/ramet PATTERN demo.sh EXCLUDE)
install(CODE "set(source [[${PROJECT_SOURCE_DIR}]])")
install(SCRIPT packaging/install.cmake)

file(GLOB_RECURSE tests CONFIGURE_DEPENDS tests/unit/*.c tests/simulation/*.c)
add_executable(ramet-tests EXCLUDE_FROM_ALL ${tests} ${objects})
target_link_libraries(ramet-tests criterion ${libraries})

# Without libFuzzer the targets are only compiled, which keeps them up to date and linted.
file(GLOB fuzzers CONFIGURE_DEPENDS tests/fuzz/*_fuzz.c)
add_library(fuzzers OBJECT EXCLUDE_FROM_ALL ${fuzzers} tests/fuzz/harness.c)
if(RAMET_SANITIZE MATCHES fuzzer)
  foreach(source ${fuzzers})
    string(REGEX REPLACE ".*/(.*)_fuzz.c" "fuzz-\\1" target ${source})
    add_executable(${target} ${source} tests/fuzz/harness.c ${objects})
    target_link_libraries(${target} -fsanitize=fuzzer ${libraries})
  endforeach()
endif()
