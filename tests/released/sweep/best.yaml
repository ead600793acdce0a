target: CartPole-v1
environments: 2
steps: 600
eval_episodes: 2
learning_rate: 0.03
hidden:
- 8
rollout: 16
workers: 1
