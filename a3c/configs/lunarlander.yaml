target: LunarLander-v3
target_return: 200
steps: 2000000
