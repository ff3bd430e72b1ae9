"""Prints the first GPU's name, architecture and memory as JSON, or why there is none."""

import ctypes
import json
from typing import Any

MAJOR, MINOR = 75, 76


def describe(driver: Any) -> dict[str, Any]:
    name = ctypes.create_string_buffer(256)
    major, minor, memory = ctypes.c_int(), ctypes.c_int(), ctypes.c_size_t()
    status = (
        driver.cuInit(0)
        or driver.cuDeviceGetName(name, len(name), 0)
        or driver.cuDeviceGetAttribute(ctypes.byref(major), MAJOR, 0)
        or driver.cuDeviceGetAttribute(ctypes.byref(minor), MINOR, 0)
        or driver.cuDeviceTotalMem_v2(ctypes.byref(memory), 0)
    )
    if status:
        return {"problem": f"the NVIDIA driver offers no device (CUDA error {status})"}
    architecture = f"{major.value}{minor.value}"
    return {"name": name.value.decode(), "architecture": architecture, "bytes": memory.value}


def main() -> None:
    try:
        found = describe(ctypes.CDLL("libcuda.so.1"))
    except OSError:
        found = {"problem": "the NVIDIA driver's libcuda.so.1 is not installed"}
    print(json.dumps(found))


if __name__ == "__main__":
    main()
