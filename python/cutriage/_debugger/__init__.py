"""Records the reference step by step, and finds the stage at which a wrong result parts from it."""
