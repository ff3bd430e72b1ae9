cutriage_library(corpus USES support)
