"""Users' own logs: tables with one row a step.

1. `sources` reads the columns in use from each file, and `roles` says which those are.
2. `sheet` stacks the files, and knows where each row came from.
3. `build` makes the log, by way of `order`, `ends`, `observations`, `actions`, `available` and
   `behaviour`. These get their values from `cells`, `numerals`, `times` and `labels`.
"""
