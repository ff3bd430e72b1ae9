cutriage_library(cli USES report)

add_executable(cutriage main.cpp)
target_link_libraries(cutriage PRIVATE cli CLI11::CLI11)
set_target_properties(cutriage PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
