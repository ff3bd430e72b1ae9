cutriage_library(analyzer USES support LLVMCore LLVMAnalysis LLVMPasses)
