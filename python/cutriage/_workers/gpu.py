"""Prints the first GPU's name, architecture and memory as JSON, or why there is none."""

import ctypes
import json
import os
import re
from typing import Any

MAJOR, MINOR = 75, 76


def name_of(driver: Any, index: int) -> str:
    name = ctypes.create_string_buffer(256)
    driver.cuDeviceGetName(name, len(name), index)
    return name.value.decode()


def twins(driver: Any) -> list[str]:
    """The visible GPUs of the first one's kind, as CUDA_VISIBLE_DEVICES names them."""
    count = ctypes.c_int()
    driver.cuDeviceGetCount(ctypes.byref(count))
    chosen = os.environ.get("CUDA_VISIBLE_DEVICES")
    ids = chosen.split(",")[: count.value] if chosen else list(map(str, range(count.value)))
    return [name for index, name in enumerate(ids) if name_of(driver, index) == name_of(driver, 0)]


def driver_folders() -> list[str]:
    with open("/proc/self/maps", errors="replace") as maps:
        files = re.findall(r"(/.*/)lib(?:cuda|nvidia|dxcore)[^/\n]*\.so", maps.read())
    return sorted(set(files))


def describe(driver: Any) -> dict[str, Any]:
    major, minor, memory = ctypes.c_int(), ctypes.c_int(), ctypes.c_size_t()
    status = (
        driver.cuInit(0)
        or driver.cuDeviceGetAttribute(ctypes.byref(major), MAJOR, 0)
        or driver.cuDeviceGetAttribute(ctypes.byref(minor), MINOR, 0)
        or driver.cuDeviceTotalMem_v2(ctypes.byref(memory), 0)
    )
    if status:
        return {"problem": f"the NVIDIA driver offers no device (CUDA error {status})"}
    return {
        "name": name_of(driver, 0),
        "architecture": f"{major.value}{minor.value}",
        "bytes": memory.value,
        "ids": twins(driver),
        "folders": driver_folders(),
    }


def main() -> None:
    try:
        found = describe(ctypes.CDLL("libcuda.so.1"))
    except OSError:
        found = {"problem": "the NVIDIA driver's libcuda.so.1 is not installed"}
    print(json.dumps(found))


if __name__ == "__main__":
    main()
