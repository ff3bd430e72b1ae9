cutriage_library(cli USES report)
