"""Encoders, action distributions and the policy-value network."""
