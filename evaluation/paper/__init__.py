"""The experiments of the ImplicitCE paper, and an ablation of what the default adds to it."""
