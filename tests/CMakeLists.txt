# pip builds only the binary.
if(SKBUILD)
  return()
endif()

find_package(GTest REQUIRED CONFIG)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_executable(cutriage_tests ${sources})
target_link_libraries(cutriage_tests PRIVATE cli GTest::gmock GTest::gtest_main)
target_compile_options(cutriage_tests PRIVATE -O0)
set_property(SOURCE places.cpp PROPERTY COMPILE_DEFINITIONS
  CUTRIAGE_BINARY="$<TARGET_FILE:cutriage>" CUTRIAGE_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
set_target_properties(cutriage_tests PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
add_dependencies(cutriage_tests cutriage)

configure_file(${PROJECT_SOURCE_DIR}/cmake/ListSuites.cmake.in ListSuites.cmake @ONLY)
set_property(DIRECTORY PROPERTY TEST_INCLUDE_FILES ${CMAKE_CURRENT_BINARY_DIR}/ListSuites.cmake)
