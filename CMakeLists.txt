cmake_minimum_required(VERSION 3.24)
project(cutriage VERSION 0.1.0 LANGUAGES C CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

find_package(Clang REQUIRED CONFIG HINTS /usr/lib/llvm-22/lib/cmake/clang)
find_package(nlohmann_json 3.10 REQUIRED)
find_package(Threads REQUIRED)
find_package(CLI11 2.1 REQUIRED)

# The device interpreter is the only hot code of ours; it asks for -O2 itself.
add_compile_options(-O1 -Wall -Wextra -Wno-missing-field-initializers)
# libstdc++ 12 warns of its own deprecated call in every std::stable_sort.
add_compile_options(-Wno-deprecated-declarations)
add_link_options(-fuse-ld=lld)
add_link_options(-Wl,--warn-unresolved-symbols)
include_directories(${PROJECT_SOURCE_DIR})
include_directories(SYSTEM ${LLVM_INCLUDE_DIRS} ${CLANG_INCLUDE_DIRS})

include(cmake/Embed.cmake)
include(cmake/Libraries.cmake)
include(cmake/StaticClang.cmake)

# Each folder may use only the folders above it in this list.
foreach(folder support corpus analyzer rules lint triage report cli)
  add_subdirectory(${folder})
endforeach()

enable_testing()
add_subdirectory(tests)
