cutriage_library(task USES analyzer corpus)
