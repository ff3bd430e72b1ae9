cutriage_library(cuda USES LLVMCore LLVMAnalysis LLVMDemangle LLVMTransformUtils)

# Both engines call these for each thread.
set_source_files_properties(collectives.cpp mbarriers.cpp order.cpp PROPERTIES COMPILE_OPTIONS -O2)
