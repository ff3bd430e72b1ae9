"""The processes that the binary starts to record tasks and to run kernels."""
