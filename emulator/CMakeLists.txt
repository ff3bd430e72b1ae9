cutriage_library(emulator USES analyzer debugger "$<LINK_LIBRARY:WHOLE_ARCHIVE,rules>"
  LLVMBitReader LLVMCoroutines LLVMOrcJIT)

cutriage_embed(emulator embeddedShim FOLDER ${PROJECT_SOURCE_DIR}
  PATTERNS emulator/shim/*.h emulator/shim/*.cu cuda/gpus.h cuda/properties.h cuda/graphs.h
           cuda/blas.h cuda/products.h cuda/tensor_map.h)

set_source_files_properties(device/access.cpp device/block.cpp device/warp.cpp device/order.cpp device/shadow.cpp
  PROPERTIES COMPILE_OPTIONS -O2)
