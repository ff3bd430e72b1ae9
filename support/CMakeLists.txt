cutriage_library(support USES LLVMSupport nlohmann_json::nlohmann_json Threads::Threads)
cutriage_embed(support embeddedPython FOLDER ${PROJECT_SOURCE_DIR}/python PATTERNS *.py)

set(patterns corpus/harness.* python/*.py)
foreach(folder cuda analyzer rules task lint debugger emulator triage)
  list(APPEND patterns ${folder}/*.cpp ${folder}/*.h ${folder}/*.def ${folder}/*.cu)
endforeach()
cutriage_digest(support analysisDigest ${patterns})

set(user_cache "$ENV{XDG_CACHE_HOME}")
if(NOT user_cache)
  set(user_cache "$ENV{HOME}/.cache")
endif()
set(CUTRIAGE_DEV_FOLDER "${user_cache}/cutriage-dev"
    CACHE PATH "Where ./dev keeps its Python environment and CUDA toolkit")
set_source_files_properties(toolchain.cpp PROPERTIES
  COMPILE_DEFINITIONS
  "CUTRIAGE_DEV_FOLDER=\"${CUTRIAGE_DEV_FOLDER}\";CUTRIAGE_VERSION=\"${PROJECT_VERSION}\"")
if(CUTRIAGE_COVERAGE)
  # The emulated device runs inside the sandbox, and its lines count too.
  set_source_files_properties(sandbox.cpp PROPERTIES
    COMPILE_DEFINITIONS "CUTRIAGE_PROFILES=\"${PROJECT_BINARY_DIR}/profiles\"")
endif()
