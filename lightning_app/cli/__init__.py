"""The command line, with one module for each command."""

from faultshift.cli.app import main, run_cli, run_fit_cli

__all__ = ["main", "run_cli", "run_fit_cli"]
