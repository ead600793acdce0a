target: Acrobot-v1
target_return: -100
steps: 1000000
