"""Training of the shipped encoder: `python -m bmmm.universal.training`. It requires torch."""
