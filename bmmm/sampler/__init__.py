"""A collapsed Gibbs sampler for mixtures of multinomials over generic count blocks.

`chain`, `scoring`, `kernel`, `marginal_likelihood` and the `simd_*` modules load Numba or
llvmlite. Code that runs when a model is loaded must import them with `lazy from`.
"""
