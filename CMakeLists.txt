cmake_minimum_required(VERSION 3.24)

if(NOT DEFINED ENV{CXX})
  find_program(CMAKE_C_COMPILER clang-22)
  find_program(CMAKE_CXX_COMPILER clang++-22)
endif()
project(cutriage VERSION 0.1.0 LANGUAGES C CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

find_package(Clang REQUIRED CONFIG HINTS /usr/lib/llvm-22/lib/cmake/clang)
find_package(Threads REQUIRED)
find_package(CLI11 2.1 REQUIRED)

# Downloaded only where the installed one is too old, as on Ubuntu 22.04.
include(FetchContent)
set(JSON_SystemInclude ON)
FetchContent_Declare(nlohmann_json
  URL https://github.com/nlohmann/json/releases/download/v3.11.3/json.tar.xz
  URL_HASH SHA256=d6c65aca6b1ed68e7a182f4757257b107ae403032760ed6ef121c9d55e81757d
  FIND_PACKAGE_ARGS 3.11)
FetchContent_MakeAvailable(nlohmann_json)

option(CUTRIAGE_COVERAGE "Count the lines that run, in profiles/ of the build folder")

# The device interpreter is the only hot code of ours; it asks for -O2 itself. With coverage,
# optimizing takes most of the build's time, so only what the tests keep busy gets -O1, below.
add_compile_options($<IF:$<BOOL:${CUTRIAGE_COVERAGE}>,-O0,-O1> -Wall -Wextra -Wno-missing-field-initializers)
# libstdc++ 12 warns of its own deprecated call in every std::stable_sort.
add_compile_options(-Wno-deprecated-declarations)
add_link_options(-fuse-ld=lld)
include_directories(${PROJECT_SOURCE_DIR})
include_directories(SYSTEM ${LLVM_INCLUDE_DIRS} ${CLANG_INCLUDE_DIRS})

if(CUTRIAGE_COVERAGE)
  # Continuous counters live in a mapped file, so a forked or killed process counts too.
  set(profile -fprofile-instr-generate=${PROJECT_BINARY_DIR}/profiles/%m.profraw -fprofile-continuous)
  add_compile_options(${profile} -fcoverage-mapping)
  add_link_options(${profile})
endif()

option(CUTRIAGE_SANITIZE "Check memory and undefined behaviour, and add the fuzzers")
if(CUTRIAGE_SANITIZE)
  include(cmake/Sanitize.cmake)
endif()

include(cmake/Digest.cmake)
include(cmake/Embed.cmake)
include(cmake/Libraries.cmake)
include(cmake/StaticClang.cmake)

# Each folder may use only the folders above it in this list.
foreach(folder support corpus cuda analyzer rules task debugger lint label emulator triage report cli)
  add_subdirectory(${folder})
endforeach()

enable_testing()
add_subdirectory(tests)

# The libraries that the fuzzers reach, which get flags of their own.
set(CUTRIAGE_PARSERS support corpus cuda lint triage)
include(cmake/Headers.cmake)
if(CUTRIAGE_COVERAGE OR CUTRIAGE_SANITIZE)
  include(cmake/Unity.cmake)
endif()

if(CUTRIAGE_COVERAGE)
  foreach(library cuda analyzer emulator)
    target_compile_options(${library} PRIVATE -O1)
  endforeach()
  # They share theirs with libraries of another optimization level, which Clang refuses.
  set_target_properties(cuda emulator PROPERTIES DISABLE_PRECOMPILE_HEADERS ON)
endif()

if(CUTRIAGE_SANITIZE)
  cutriage_finish_sanitized_build()
  add_subdirectory(fuzz)
endif()
