"""Runs a plan: the engine, the native loop, streams and the stepper."""
