"""Users' own logs: tables with one row a step."""
