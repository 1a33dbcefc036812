"""The branch actor, and the view of a branch that its jobs work on."""
