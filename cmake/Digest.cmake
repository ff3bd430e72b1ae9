# cutriage_digest(TARGET FUNCTION pattern...)
#
# Defines `const char *cutriage::FUNCTION()` in the target: a hash of the project's files that match
# a pattern, at any depth.
function(cutriage_digest target function)
  list(TRANSFORM ARGN PREPEND ${PROJECT_SOURCE_DIR}/ OUTPUT_VARIABLE patterns)
  file(GLOB_RECURSE files CONFIGURE_DEPENDS ${patterns})
  set(stem ${CMAKE_CURRENT_BINARY_DIR}/${function})
  set(script ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/HashFiles.cmake)
  file(GENERATE OUTPUT ${stem}.txt CONTENT "${files}")
  add_custom_command(
    OUTPUT ${stem}.cpp
    COMMAND ${CMAKE_COMMAND} -DFUNCTION=${function} -DSTEM=${stem} -P ${script}
    DEPENDS ${files} ${stem}.txt ${script}
    VERBATIM)
  target_sources(${target} PRIVATE ${stem}.cpp)
  set_source_files_properties(${stem}.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
endfunction()
