"""The parameter store, the worker, and what a run keeps on disk."""
