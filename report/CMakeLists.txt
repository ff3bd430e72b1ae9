cutriage_library(report USES triage)
