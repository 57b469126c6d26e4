"""Grids of training runs, with their records, tables and figures."""
