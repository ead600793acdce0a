target: CartPole-v1
target_return: 475
steps: 3000000
algorithms:
  # This simulator costs so little that more steps with less learning from each are quicker.
  a3c: &plain
    optimiser: adam
    environments: 40
    rollout: 30
    hidden: [48, 48]
    activation: tanh
    learning_rate: 0.01
    decay_steps: 160000
    max_gradient_norm: 0.3
    gamma: 0.99
    gae_lambda: 0.975
    entropy_weight: 0.003
    novelty_weight: 0
    centre_values: false
  a2c: {<<: *plain, learning_rate: 0.015, decay_steps: 200000}
