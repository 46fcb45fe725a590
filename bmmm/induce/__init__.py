"""`bmmm.fit`, and the induction methods that are built on the sampler."""
