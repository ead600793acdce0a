"""Typed settings. Nothing here imports torch, so bad settings are refused at once."""
