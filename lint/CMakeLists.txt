# Rules register themselves, so nothing names their object files.
cutriage_library(lint USES "$<LINK_LIBRARY:WHOLE_ARCHIVE,rules>" task debugger)
