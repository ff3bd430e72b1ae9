cutriage_library(triage USES lint label emulator LLVMObject)
