target: Pendulum-v1
target_return: -200
steps: 3000000
algorithms:
  trpo: {gamma: 0.95, gae_lambda: 0.9}
