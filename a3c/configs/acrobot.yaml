target: Acrobot-v1
target_return: -100
steps: 1000000
algorithms:
  a3c: &plain
    optimiser: adam
    environments: 8
    rollout: 20
    hidden: [64, 64]
    activation: tanh
    learning_rate: 0.0035
    gamma: 0.99
    novelty_weight: 0
    normalise_advantages: true
    centre_values: false
    # Unscaled, the joints' speeds stand out, and they are what a good policy acts on.
    normalise_observations: false
  a2c: {<<: *plain, learning_rate: 0.006}
  trpo:
    environments: 8
    rollout: 64
    activation: tanh
    max_kl: 0.02
    epochs: 3
    centre_values: false
    normalise_observations: false
