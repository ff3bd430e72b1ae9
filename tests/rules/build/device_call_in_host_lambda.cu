float first(const float *in) {
  auto load = [&](int i) { return __ldg(in + i); };  // expect: compile-error (build.execution-space)
  return load(0);
}
