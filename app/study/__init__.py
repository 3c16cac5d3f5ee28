"""The study file, its tables and their checks."""
