"""Converts between tables and JSON Lines."""
