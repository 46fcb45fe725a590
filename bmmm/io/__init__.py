"""File input and output: corpora, word lists, alignments, spreadsheets and saved models."""
