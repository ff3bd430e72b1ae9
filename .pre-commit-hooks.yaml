- id: cutriage
  name: cutriage
  description: Finds the bugs in CUDA kernels. Needs cutriage on PATH.
  entry: cutriage lint
  language: system
  files: \.cu$
  # One process lints in parallel, and shares the parsed headers.
  require_serial: true
