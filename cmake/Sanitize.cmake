# The build with AddressSanitizer and UBSan, which serves the tests and the fuzzers.

# Unoptimized, as instrumented code takes twice as long to compile at -O1.
add_compile_options(-O0 -gline-tables-only -fsanitize=address,undefined -D_GLIBCXX_ASSERTIONS)
add_link_options(-fsanitize=address,undefined)

# Called once the targets exist.
function(cutriage_finish_sanitized_build)
  # The fuzzers' counters would only slow the rest.
  foreach(library IN LISTS CUTRIAGE_PARSERS)
    target_compile_options(${library} PRIVATE -fsanitize=fuzzer-no-link)
  endforeach()

  add_library(sanitizer_options OBJECT ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/sanitizer_options.cpp)
  target_compile_definitions(sanitizer_options PRIVATE
    CUTRIAGE_REPORTS="${PROJECT_BINARY_DIR}/reports")
  target_link_libraries(cutriage PRIVATE sanitizer_options)
  target_link_libraries(cutriage_tests PRIVATE sanitizer_options)
endfunction()
