"""Adapters for scikit-learn and spaCy. Each requires its extra, so none is imported here."""
