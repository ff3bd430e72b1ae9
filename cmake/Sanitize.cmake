# The build with AddressSanitizer and UBSan, which serves the tests and the fuzzers.

# Unoptimized, as instrumented code takes twice as long to compile at -O1.
add_compile_options(-O0 -gline-tables-only -fsanitize=address,undefined -D_GLIBCXX_ASSERTIONS)
add_link_options(-fsanitize=address,undefined)

# Precompiles the headers once for targets that have the same flags.
function(cutriage_share_headers headers first)
  target_precompile_headers(${first} PRIVATE ${headers})
  foreach(target IN LISTS ARGN)
    target_precompile_headers(${target} REUSE_FROM ${first})
  endforeach()
  foreach(target IN LISTS first ARGN)
    get_target_property(sources ${target} SOURCES)
    foreach(source IN LISTS sources)
      # Clang refuses a precompiled header of another optimization level.
      get_property(optimized SOURCE ${source} TARGET_DIRECTORY ${target} PROPERTY COMPILE_OPTIONS)
      if(optimized)
        set_property(SOURCE ${source} TARGET_DIRECTORY ${target} PROPERTY SKIP_PRECOMPILE_HEADERS ON)
      endif()
    endforeach()
  endforeach()
endfunction()

# Called once the targets exist.
function(cutriage_finish_sanitized_build)
  # The fuzzers' counters would only slow the rest.
  set(parsers support corpus lint triage)
  foreach(library IN LISTS parsers)
    target_compile_options(${library} PRIVATE -fsanitize=fuzzer-no-link)
  endforeach()

  add_library(sanitizer_options OBJECT ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/sanitizer_options.cpp)
  target_compile_definitions(sanitizer_options PRIVATE
    CUTRIAGE_REPORTS="${PROJECT_BINARY_DIR}/reports")
  target_link_libraries(cutriage PRIVATE sanitizer_options)
  target_link_libraries(cutriage_tests PRIVATE sanitizer_options)

  # This second build has to fit into CI, and these headers take much of each file's time.
  set(headers <algorithm> <chrono> <filesystem> <fstream> <functional> <map> <mutex> <set> <span>
              <thread> <variant> <nlohmann/json.hpp> <llvm/ADT/STLExtras.h>
              <llvm/ADT/StringExtras.h> <llvm/Support/Error.h>)
  cutriage_share_headers("${headers}" ${parsers})
  cutriage_share_headers("${headers}" analyzer rules label runner report cli)
  cutriage_share_headers("${headers};<gmock/gmock.h>" cutriage_tests)
endfunction()
