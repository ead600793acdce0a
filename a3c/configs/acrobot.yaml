target: Acrobot-v1
target_return: -100
steps: 1000000
environments: 8
hidden: [64, 64]
activation: tanh
separate_value: true
rollout: 20
learning_rate: 0.0045
decay_steps: 120000
gamma: 0.992
normalise_advantages: true
centre_values: false
