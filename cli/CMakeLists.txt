cutriage_library(cli USES report)

add_executable(cutriage main.cpp)
# Nothing refers to the file of a command, which registers itself.
target_link_libraries(cutriage PRIVATE $<LINK_LIBRARY:WHOLE_ARCHIVE,cli> CLI11::CLI11)
set_target_properties(cutriage PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
