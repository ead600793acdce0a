algo: a3c
policy: tabular
rollout: episode
deployment:
  format_version: 1
  horizon: 3
  window: null
  observation_space:
    type: Discrete
    n: 2
    start: 0
  action_space:
    type: Discrete
    n: 2
    start: 0
  features:
  - column: mood
    labels:
    - calm
    - cross
  action_labels:
  - call
  - text
  abstraction: null
