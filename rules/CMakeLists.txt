cutriage_library(rules USES analyzer)
