"""Data augmentation: transform a treebank into a synthetic language."""
