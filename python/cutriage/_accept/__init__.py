"""The boundary cases and the timing of `cutriage accept`."""
