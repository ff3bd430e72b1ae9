cutriage_library(support USES LLVMSupport nlohmann_json::nlohmann_json Threads::Threads)
