"""Zero-shot UPOS tagging with a graph neural network, and its adaptation by active learning."""
