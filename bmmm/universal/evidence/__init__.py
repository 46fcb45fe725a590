"""Tag evidence from glosses, translations and shared words, and the heads that weigh it."""
