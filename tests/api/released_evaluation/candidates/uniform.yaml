algo: uniform
deployment:
  format_version: 1
  horizon: 1
  window: null
  observation_space:
    type: Discrete
    n: 1
    start: 0
  action_space:
    type: Discrete
    n: 2
    start: 0
  features: []
  action_labels: null
  abstraction: null
