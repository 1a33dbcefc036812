"""Simulated agents: the demo, the load tester and the fault checker."""
