"""The device on which an extension runs where there is no GPU."""
