"""Convert a corpus into the encoder's graph and node features."""
