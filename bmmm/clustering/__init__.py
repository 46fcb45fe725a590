"""Merge fine-grained classes by a learned similarity, and reassign rare words."""
