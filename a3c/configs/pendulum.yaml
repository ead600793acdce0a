target: Pendulum-v1
target_return: -200
steps: 3000000
