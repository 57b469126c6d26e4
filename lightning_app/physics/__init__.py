"""Bearing geometry and envelope analysis."""
