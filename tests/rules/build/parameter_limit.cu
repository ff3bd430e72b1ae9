template <int Bytes>
struct Table {
  char values[Bytes];
};

__global__ void fits(char *out, Table<32756> table) { *out = table.values[0]; }

__global__ void over(char *out, Table<32757> table) {  // expect: compile-error (build.resource-limit) "32765 bytes"
  *out = table.values[0];
}
