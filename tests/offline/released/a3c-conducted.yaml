algo: a3c
hidden:
- 4
rollout: episode
update_every: 3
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
