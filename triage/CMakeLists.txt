cutriage_library(triage USES lint runner clangLex LLVMObject)
