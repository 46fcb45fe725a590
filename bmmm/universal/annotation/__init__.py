"""The user's answers: their storage, input formats and active learning queries."""
