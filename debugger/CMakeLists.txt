cutriage_library(debugger USES support cuda $<LINK_LIBRARY:WHOLE_ARCHIVE,rules>)
