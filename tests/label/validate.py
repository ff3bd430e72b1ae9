"""Prints where the labels on standard input, one JSON array, break the schema that is named."""

import json
import sys
from pathlib import Path
from typing import Any

from jsonschema import Draft202012Validator


def closed(part: dict[str, Any]) -> dict[str, Any]:
    """Readers must allow new fields, but each one that is written has to be in the schema."""
    return part | {"additionalProperties": False} if "properties" in part else part


schema = json.loads(Path(sys.argv[1]).read_text(), object_hook=closed)
Draft202012Validator.check_schema(schema)
for label in json.load(sys.stdin):
    for error in Draft202012Validator(schema).iter_errors(label):
        print(f"{error.json_path}: {error.message}")
