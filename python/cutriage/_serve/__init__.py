"""Finds the binary, and talks to `cutriage serve` for the public API."""
