llvm_map_components_to_libnames(native native)
cutriage_library(emulator USES analyzer LLVMBitReader LLVMCoroutines LLVMOrcJIT ${native})

cutriage_embed(emulator embeddedShim FOLDER ${CMAKE_CURRENT_SOURCE_DIR}/shim PATTERNS *.h *.cu)

set_source_files_properties(device/access.cpp device/block.cpp device/warp.cpp device/shadow.cpp
  PROPERTIES COMPILE_OPTIONS -O2)
