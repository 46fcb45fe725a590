"""Evaluation metrics, model inspection, model selection and plots."""
