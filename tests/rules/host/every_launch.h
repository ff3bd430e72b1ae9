template <typename T>
__global__ void spreadKernel(T *) {}

template <typename T>
void spread(T *data, int count) {
  spreadKernel<<<count, 2008>>>(data);
}
