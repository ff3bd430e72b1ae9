#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <functional>
#include <iostream>
#include <memory>
#include <numeric>
#include <optional>
#include <stdexcept>
#include <string>
#include <tuple>
#include <vector>

// A claim that is false gives an error. One that is not known stops the evaluation short of the
// error that is expected at the end.
__global__ void probe() {}
#define HOLDS(...) \
  if (!(__VA_ARGS__)) probe<<<1, 2000>>>()

struct Base {
  int width = 4;
};
struct Tile : Base {
  int height;
  int &count;
  Tile(int height, int &count) : height(height), count(count) { ++count; }
  ~Tile() { --count; }
  int area() const { return [this] { return width * height; }(); }
};
struct Plain {
  short pair[2];
  float scale = pair[1];
};
enum class Mode { Sum, Max };
int calls;
const int limits[] = {8, 16};

template <int N>
int twice() { return 2 * N; }
int factorial(int n) { return n < 2 ? 1 : n * factorial(n - 1); }
int counter() {
  static int value = 10;
  ++calls;
  return value++;
}
int pick(Mode mode) {
  switch (mode) {
    case Mode::Sum:
      return 1;
    default:
      break;
  }
  return 2;
}
bool agrees(const float *values, int n) {
  for (int i = 0; i < n; ++i)
    if (values[i] < 0) return false;
  return true;
}

void numbers() {
  int n = -7;
  unsigned u = n;
  HOLDS(n / 2 == -3 && n % 2 == -1 && n >> 1 == -4 && u >> 28 == 15 && ~n == 6 && (n ^ 1) == -8);
  HOLDS(u > 7 && static_cast<unsigned char>(n) == 249 && (u | 6) + 1 == 0 && (n & 3) == 1);
  n *= 1.5;
  HOLDS(n == -10 && n++ == -10 && --n == -10);
  const float third = 1.0f / 3;
  HOLDS(third != 1.0 / 3 && -third < 0 && std::ceil(third) == 1 && std::pow(2, 10) == 1024);
  HOLDS(min(3, 4u) == 3 && std::max({1, 9, 2}) == 9 && std::min(third, 2.0f) == third);
  HOLDS(sqrtf(16) == 4 && std::abs(n) == 10 && INFINITY > 1e30 && sizeof(Plain) == 8);
  HOLDS(__builtin_clz(u >> 28) == 28 && __builtin_popcount(u) == 30 && __builtin_ctz(8) == 3);
  uint32_t bits;
  const float one = 1;
  std::memcpy(&bits, &one, 4);
  HOLDS(bits == 0x3f800000);
}

void control() {
  int sum = 0;
  for (int i = 0;; ++i) {
    if (i == 2) continue;
    if (i == 5) break;
    sum += i;
  }
  do sum *= 2;
  while (sum < 10);
  while (sum > 15) --sum;
  HOLDS(sum == 15 && factorial(5) == 120 && twice<4>() == 8 && limits[1] == 16);
  HOLDS(counter() == 10 && counter() == 11 && calls == 2);
  HOLDS(pick(Mode::Sum) == 1 && pick(Mode::Max) == 2);
  const auto add = [sum, &total = calls](auto more) { return total = sum + more; };
  sum = 0;
  const std::function<int(int)> function = factorial;
  int (*pointer)(int) = [](int n) { return n + 1; };
  HOLDS(add(1) == 16 && calls == 16 && function(3) == 6 && pointer(1) == 2);
  try {
    try {
      throw std::invalid_argument("no " + std::to_string(3));
    } catch (const std::runtime_error &) {
      HOLDS(false);
    } catch (...) {
      throw;
    }
  } catch (const std::logic_error &error) {
    sum = std::string(error.what()) == "no 3";
  }
  HOLDS(sum == 1);
}

void objects() {
  int count = 0;
  {
    const Tile tile(3, count);
    HOLDS(tile.area() == 12 && count == 1);
  }
  Plain a{{1, 2}}, b = a, many[3] = {};
  b.pair[0] = 5;
  many[1] = b;
  HOLDS(count == 0 && a.pair[0] == 1 && a.scale == 2 && many[1].pair[0] == 5 && many[2].scale == 0);
  dim3 sizes[2];
  sizes[1] = dim3(2, 3);
  HOLDS(sizes[0].x == 1 && sizes[1].y == 3 && &sizes[1] - sizes == 1 && make_int2(1, 2).y == 2);
  int *heap = new int[4], *zeros = static_cast<int *>(calloc(4, 4)), *one = new int(6);
  memset(heap, 1, 16);
  HOLDS(heap[3] == 0x01010101 && zeros[2] == 0 && *one == 6 && heap != zeros && heap != nullptr);
  const auto address = reinterpret_cast<uintptr_t>(heap + 1);
  HOLDS(address % 16 == 4 && reinterpret_cast<int *>(address - 4) == heap);
  delete[] heap;
  free(zeros);
}

void containers() {
  std::vector<int64_t> sizes{2, 3, 4}, copy = sizes, filled(2, 7);
  sizes.erase(sizes.begin() + 1);
  sizes.insert(sizes.end(), filled.begin(), filled.end());
  sizes.insert(sizes.begin(), 1);
  sizes.pop_back();
  sizes.push_back(5);
  HOLDS(sizes == std::vector<int64_t>{1, 2, 4, 7, 5} && copy.size() == 3 && copy.back() == 4);
  HOLDS(std::accumulate(sizes.begin(), sizes.end(), 1, std::multiplies<int>()) == 280);
  for (auto &size : copy) size += 1;
  copy.resize(4);
  filled.assign(3, 1);
  std::swap(copy[0], filled[2]);
  HOLDS(copy.at(1) == 4 && copy[3] == 0 && copy.front() == 1 && filled[2] == 3);
  filled.clear();
  std::array<int, 3> order;
  std::iota(order.begin(), order.end(), 5);
  HOLDS(filled.empty() && order[2] == 7 && std::vector<float>(1 << 20).size() == 1 << 20);
  std::optional<int> none, some = 3;
  HOLDS(!none && none == std::nullopt && some == 3 && none.value_or(8) == 8 && *some == 3);
  int first, second;
  std::tie(first, second) = std::make_tuple(1, 2);
  const auto [left, right] = std::tuple<int, float>(3, 4);
  const auto pair = std::make_pair(5, 6);
  HOLDS(first == 1 && second == 2 && left == 3 && right == 4 && pair.second == 6);
}

// What cannot be followed is forgotten, and the rest is kept.
void data() {
  const int n = 1 << 20;
  int kept = 3, found = 0;
  std::vector<float> values(n);
  for (int i = 0; i < n; ++i) values[i] = rand() / 2.0f;
  if (values[0] > 1 && agrees(values.data(), n)) found = 1;
  switch (rand()) {
    case 0:
      std::cout << "zero" << std::endl;
  }
  printf("%s\n", agrees(values.data(), n) ? "yes" : "no");
  HOLDS(kept == 3 && values.size() == n);
  int counts[2] = {2000, 2000};
  counts[rand() % 2] = 1;
  probe<<<1, counts[0]>>>();
  probe<<<1, 2000 * found>>>();
}

void runtime() {
  cudaDeviceProp properties;
  int count, device, blocks, threads, least, greatest;
  cudaGetDevice(&device);
  cudaGetDeviceProperties(&properties, device);
  cudaDeviceGetAttribute(&count, cudaDevAttrMultiProcessorCount, device);
  HOLDS(count == 132 && properties.maxGridSize[1] == 65535 && properties.major == 9);
  cudaOccupancyMaxPotentialBlockSize(&blocks, &threads, probe, 0, 512);
  cudaOccupancyMaxActiveBlocksPerMultiprocessor(&count, probe, 256, 100 << 10);
  cudaDeviceGetStreamPriorityRange(&least, &greatest);
  HOLDS(threads == 512 && blocks == 4 * 132 && count == 2 && greatest < least);
  int there[2] = {4, 5}, back[2], *memory;
  cudaMalloc(&memory, 8);
  cudaMemcpy(memory, there, 8, cudaMemcpyHostToDevice);
  there[1] = 6;
  cudaMemcpy(memory, there + 1, 4, cudaMemcpyHostToDevice);
  cudaMemcpy(back, memory, 8, cudaMemcpyDeviceToHost);
  const auto owner = std::make_unique<int[]>(2);
  HOLDS(cudaMemcpy(owner.get(), memory, 8, cudaMemcpyDeviceToHost) == cudaSuccess);
  HOLDS(back[0] == 6 && back[1] == 5 && cudaPeekAtLastError() == cudaSuccess);
  HOLDS(cudaLaunchKernel((void *)probe, dim3(1), dim3(32), nullptr, 0, 0) == cudaSuccess);
}

int main() {
  numbers();
  control();
  objects();
  containers();
  data();
  runtime();
  probe<<<1, 2000>>>();  // expect: launch-limits
}
