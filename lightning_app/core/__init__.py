"""Types and primitives that every other package uses."""
