"""The languages that each network of the encoder is trained without."""

# Network i is trained without fold i mod 2, which is then used to calibrate it. None of these
# languages has a close relative among the other treebanks.
HELD_OUT_FOLDS = (
    ("indonesian", "bororo", "abkhaz", "telugu", "coptic", "egyptian"),
    ("guajajara", "chukchi", "beja", "japanese", "thai", "akkadian"),
)
