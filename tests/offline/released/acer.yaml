algo: acer
hidden:
- 4
rollout: episode
replay_size: 64
learning_starts: 6
updates_per_step: 1.0
minibatch: 4
sequence: 2
deployment:
  format_version: 1
  horizon: 3
  window: null
  observation_space:
    type: Box
    shape:
    - 3
    dtype: float32
    low:
    - 0.0
    - 0.0
    - -inf
    high:
    - 1.0
    - 1.0
    - inf
  action_space:
    type: Discrete
    n: 2
    start: 0
  features:
  - column: mood
    labels:
    - calm
    - cross
  - column: age
    labels: null
  action_labels:
  - call
  - text
  abstraction: null
