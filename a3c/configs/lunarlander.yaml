target: LunarLander-v3
target_return: 200
steps: 2000000
algorithms:
  a2c: &plain
    optimiser: adam
    environments: 32
    rollout: 22
    hidden: [80, 80]
    learning_rate: 0.005
    gamma: 0.99
    novelty_weight: 0
  impala: {<<: *plain, learning_rate: 0.003, gamma: 0.995}
  acktr: {gamma: 0.995, gae_lambda: 0.85}
