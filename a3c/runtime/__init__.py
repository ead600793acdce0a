"""Everything that touches Ray: thin actors, supervision and the task pool."""
