# No sticky actions. For them, train on ALE/Pong-v5.
target: PongNoFrameskip-v4
target_return: 18
steps: 3000000
decay_steps: 1500000
