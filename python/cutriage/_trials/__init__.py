"""The parts of one trial: a device, a task's reference, a change, and the comparison."""
