cutriage_library(cuda USES LLVMCore LLVMAnalysis LLVMDemangle)

# Both engines call these for each thread.
set_source_files_properties(collectives.cpp PROPERTIES COMPILE_OPTIONS -O2)
