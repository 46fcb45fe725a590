"""The training program of the heads, which combine evidence with the encoder's output."""
