"""Reads, traces and runs a candidate's Python."""
