"""Live monitoring: causal scoring of input that arrives in pieces, with a state that persists."""
