"""In-memory text: corpora and counts, tokenization, normalization and word shapes."""
