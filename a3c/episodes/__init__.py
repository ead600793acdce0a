"""Episode logs. Every way in ends at `reader`, which gives an evaluator a `log.Log`.

    a worker's `steps` → `recorder` ┐
    a Log in memory    → `writer`   ┴→ `part_encoding` → files, as `format` describes them

    those files     → `part_decoding` → `native` ┐
    a user's table  → `tables`                   ┼→ `reader`
    a Minari folder → `minari`                   ┘

Each writer keeps a `manifest` of its parts, by which a reader checks them and takes a fair sample.
Images take a side road: `frames` stores them, and `on_demand` loads them when they are needed.
"""
