"""The causes of rules/causes.def that Python can find."""

import enum


class Cause(str, enum.Enum):
    NO_CODE = "wrapper.no-code"
    PYTHON_SYNTAX = "wrapper.python-syntax"
    MISSING_MODEL = "wrapper.missing-model"
    PYTHON_EXCEPTION = "wrapper.python-exception"
    LOAD_INLINE_ARGUMENTS = "wrapper.load-inline-arguments"
    CONSTRUCTOR_SIGNATURE = "wrapper.constructor-signature"
    WEIGHT_INITIALIZATION = "wrapper.weight-initialization"
    MISSING_LAYER = "wrapper.missing-layer"
    DIFFERENT_LAYER = "wrapper.different-layer"
    TRAINING_MODE = "wrapper.training-mode"
    MISSING_BINDING = "interface.missing-binding"
    GLOBAL_OUT_OF_BOUNDS = "memory.global-out-of-bounds"
    UNINITIALIZED_READ = "memory.uninitialized-read"
    HOST_DEVICE_POINTER = "memory.host-device-pointer"
    DTYPE = "shape.dtype"
    OUTPUT_SHAPE = "shape.output-shape"
    UNKNOWN = "unknown"
