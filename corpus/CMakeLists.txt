cutriage_library(corpus USES support)
# Every byte of a corpus's JSON goes through it.
set_source_files_properties(json_outline.cpp PROPERTIES COMPILE_OPTIONS -O2)
