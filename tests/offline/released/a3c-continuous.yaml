algo: a3c
hidden:
- 4
rollout: episode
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
    type: Box
    shape:
    - 1
    dtype: float32
    low: -0.9227917194366455
    high: 0.9473575353622437
  features:
  - column: mood
    labels:
    - calm
    - cross
  - column: age
    labels: null
  action_labels: null
  abstraction: null
