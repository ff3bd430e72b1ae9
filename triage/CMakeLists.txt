cutriage_library(triage USES lint)
