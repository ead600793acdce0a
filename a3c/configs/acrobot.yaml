target: Acrobot-v1
target_return: -100
steps: 1000000
environments: 8
hidden: [64, 64]
activation: tanh
separate_value: true
learning_rate: 0.003
normalise_advantages: true
centre_values: false
