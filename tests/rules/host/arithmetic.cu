// silent: size-overflow, host-undefined-behavior
__global__ void idle(long long) {}

int main() {
  int rows = 1 << 16, warp = 32, sizes[2] = {};
  const int unused = rows * rows;
  idle<<<1, 1>>>(1LL * rows * rows);
  idle<<<1, 1>>>(rows * rows);  // expect: size-overflow "65536 * 65536"
  const int cut = size_t{3} << 30;  // expect: size-overflow "cut to 32 bits"
  idle<<<1, 1>>>(cut + 1);
  const int beyond = sizes[warp];  // expect-warning: host-undefined-behavior "reads element 32"
  sizes[warp / 16] = 1;  // expect: host-undefined-behavior "writes element 2"
  return rows / (16 / warp);  // expect: host-undefined-behavior (numeric.integer-arithmetic)
}
