target: CartPole-v1
target_return: 475
steps: 3000000
