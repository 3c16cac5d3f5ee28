"""Readers of eye-tracker logs."""
