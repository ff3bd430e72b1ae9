cutriage_library(triage USES lint label runner LLVMObject)
