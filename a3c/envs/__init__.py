"""Vector environments and the spaces that they speak."""
