__constant__ float weights[16384];
__constant__ float bias[1];  // expect: compile-error (build.resource-limit) "65540 bytes"
