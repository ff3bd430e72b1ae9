"""The parts of cutriage that must call PyTorch."""
