# CMake wants every use of a library to link it in the same way.
cutriage_library(label USES "$<LINK_LIBRARY:WHOLE_ARCHIVE,rules>")
