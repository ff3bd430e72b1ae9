# Compiles each library as one file, for the builds that are made once and checked: the headers'
# templates are then instantiated, instrumented and tidied once. So two files of a library may not
# define the same name, even in an anonymous namespace.

# Rules, commands and models register themselves under one name in each file, and stay apart. So
# do a file with flags of its own, and runner_test.cpp, whose `using enum` hides a type.
set_target_properties(support corpus cuda analyzer task lint label debugger emulator triage report
  cutriage_tests PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0
             UNITY_BUILD_CODE_BEFORE_INCLUDE "// NOLINTNEXTLINE(bugprone-suspicious-include)")
file(GLOB models ${PROJECT_SOURCE_DIR}/analyzer/host/model_*.cpp)
set_source_files_properties(${models} tests/emulator/emulator_test.cpp
  TARGET_DIRECTORY analyzer cutriage_tests PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
