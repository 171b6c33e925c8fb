"""Training of the community model; `variational_bayes.fit_community` is the entry point.

These modules import SciPy, which is slow to load, so other packages import them lazily.
"""
