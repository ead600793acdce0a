"""Replay of learning algorithms on logged episodes."""
