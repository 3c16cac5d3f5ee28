"""Tests, classifiers and ROC analysis, on plain tables and arrays."""
