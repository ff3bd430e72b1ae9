# In a wheel the binary is itself the script, so that a command does not wait for Python to start.
if(SKBUILD)
  install(TARGETS cutriage DESTINATION ${SKBUILD_SCRIPTS_DIR} COMPONENT program)
  return()
endif()

install(TARGETS cutriage DESTINATION bin)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs ${PROJECT_SOURCE_DIR}/examples
        DESTINATION share/doc/cutriage)
install(FILES ${PROJECT_SOURCE_DIR}/README.md DESTINATION share/doc/cutriage)

set(CPACK_GENERATOR TGZ)
set(CPACK_PACKAGE_FILE_NAME cutriage-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_STRIP_FILES ON)
include(CPack)
