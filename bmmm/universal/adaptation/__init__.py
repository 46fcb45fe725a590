"""Classifiers that adapt the encoder's predictions to the user's answers."""
