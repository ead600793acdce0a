target: BreakoutNoFrameskip-v4
steps: 10000000
