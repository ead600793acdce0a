target: CartPole-v1
target_return: 475
steps: 3000000
environments: 32
rollout: 32
hidden: [64, 64]
activation: tanh
learning_rate: 0.007
entropy_weight: 0.01
centre_values: false
