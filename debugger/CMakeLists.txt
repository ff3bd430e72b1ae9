cutriage_library(debugger USES cuda $<LINK_LIBRARY:WHOLE_ARCHIVE,rules>)
