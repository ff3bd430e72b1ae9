cutriage_library(triage USES lint clangLex LLVMObject)
