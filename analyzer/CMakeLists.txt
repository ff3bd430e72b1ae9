llvm_map_components_to_libnames(native native)
cutriage_library(analyzer USES
  support cuda clangCodeGen clangDriver clangFrontend LLVMCore LLVMAnalysis LLVMPasses ${native})
cutriage_digest(analyzer frontEndDigest analyzer/frontend/*.cpp analyzer/frontend/*.h)

cutriage_embed(analyzer embeddedDialectHeaders
  FOLDER ${CMAKE_CURRENT_SOURCE_DIR}/frontend/headers PATTERNS *.h)

# Clang's own headers, less those for other languages and processors.
set(resources ${LLVM_LIBRARY_DIR}/clang/${LLVM_VERSION_MAJOR})
file(GLOB headers RELATIVE ${resources} ${resources}/include/*.h)
list(FILTER headers EXCLUDE REGEX
  "/(__clang_hip|altivec|andes|arm_(cde|mve|sme|sve)|hexagon|hvx|la?sx|msa|opencl|riscv|sifive|ve[cl])")
if(NOT CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64")
  list(FILTER headers EXCLUDE REGEX "/arm")
endif()
file(GLOB_RECURSE wrappers RELATIVE ${resources} ${resources}/include/cuda_wrappers/*)
cutriage_embed(analyzer embeddedClangHeaders FOLDER ${resources} FILES ${headers} ${wrappers})

find_library(Z3_LIBRARY z3 REQUIRED)
file(REAL_PATH ${Z3_LIBRARY} z3)
cmake_path(GET z3 PARENT_PATH z3Folder)
cmake_path(GET z3 FILENAME z3File)
cutriage_embed(analyzer embeddedZ3 FOLDER ${z3Folder} FILES ${z3File})

file(GLOB hot device/machine_*.cpp device/memory.cpp device/results.cpp device/terms.cpp device/search_intervals.cpp)
set_source_files_properties(${hot} PROPERTIES COMPILE_OPTIONS -O2)
