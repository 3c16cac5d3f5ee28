"""The offline report, drawn from stored results alone."""
