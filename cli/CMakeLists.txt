# The archives, so that the binary needs no libevent where it runs.
foreach(part extra pthreads core)
  find_library(EVENT_${part}_ARCHIVE libevent_${part}.a REQUIRED)
  list(APPEND libevent ${EVENT_${part}_ARCHIVE})
endforeach()

cutriage_library(cli USES triage report LLVMSupportLSP ${libevent})

add_executable(cutriage main.cpp)
# Nothing refers to the file of a command, which registers itself.
target_link_libraries(cutriage PRIVATE $<LINK_LIBRARY:WHOLE_ARCHIVE,cli> CLI11::CLI11)
set_target_properties(cutriage PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

include(${PROJECT_SOURCE_DIR}/cmake/Package.cmake)
