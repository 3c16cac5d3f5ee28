"""The work behind each command: inputs in, results out."""
