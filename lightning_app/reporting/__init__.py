"""HTML reports, text output and plots."""
