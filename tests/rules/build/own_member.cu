struct Extent {
  int width;
};
int area(Extent extent) {
  return extent.width * extent.height;  // expect: compile-error (build.undeclared-name)
}
