"""Fitted models: their word classes, tagging, export and serialization."""
