# cutriage_embed(TARGET VARIABLE FOLDER folder PATTERNS glob...)
#
# Compiles the files of the folder that match a pattern, at any depth, into the target. C++ declares
# `extern const EmbeddedFolder VARIABLE;` in namespace cutriage, and calls unpack(VARIABLE) of
# support/embedded.h. FILES in place of PATTERNS lists the files by their paths in the folder.
function(cutriage_embed target variable)
  cmake_parse_arguments(ARG "" "FOLDER" "PATTERNS;FILES" ${ARGN})
  set(files ${ARG_FILES})
  if(ARG_PATTERNS)
    list(TRANSFORM ARG_PATTERNS PREPEND "${ARG_FOLDER}/")
    file(GLOB_RECURSE files RELATIVE ${ARG_FOLDER} CONFIGURE_DEPENDS ${ARG_PATTERNS})
  endif()
  list(TRANSFORM files PREPEND "${ARG_FOLDER}/" OUTPUT_VARIABLE paths)
  set(stem ${CMAKE_CURRENT_BINARY_DIR}/${variable})
  set(script ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/PackFolder.cmake)
  add_custom_command(
    OUTPUT ${stem}.cpp
    COMMAND ${CMAKE_COMMAND} "-DFOLDER=${ARG_FOLDER}" "-DFILES=${files}" -DVARIABLE=${variable}
            "-DSTEM=${stem}" -P ${script}
    DEPENDS ${paths} ${script}
    COMMENT "Packing ${variable}"
    VERBATIM)
  target_sources(${target} PRIVATE ${stem}.cpp)
  set_source_files_properties(${stem}.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
endfunction()
