#pragma once

__device__ inline float halved(float x) { return x / 2; }
