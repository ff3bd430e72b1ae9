"""Loads, resizes and records tasks."""
