"""Utilities shared by all layers: errors, validation, arrays, threads and progress bars."""
