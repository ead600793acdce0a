# The defaults of version 0.1.0, for one environment. Its candidate files and saved learners left
# them out. A setting that was added later is here with the value that keeps that version's ways.

built_in:
  epsilon-greedy: {initial_value: 0.0}
  psrl: {standardise: false}
  linucb: {standardise: false}

# For every training algorithm, and for a user's.
networks:
  optimiser: adam
  learning_rate: 0.002
  decay_steps: null
  settling_steps: null
  final_rate_share: 0.1
  warmup_updates: 0
  momentum: 0.0
  square_decay: 0.99
  max_gradient_norm: 0.5
  concurrency: 4
  max_staleness: 64
  policy: neural
  hidden: [128, 128]
  activation: relu
  convolutions: a3c
  embedding: 16
  encoder: null
  lstm: 0
  separate_value: false
  normalise_observations: true
  initial_deviation: 0.6
  min_probability: 0.0
  precision: auto
  gamma: 0.99
  normalise_returns: true
  centre_values: true
  centre_rewards: false
  layer_norm: false
  novelty_weight: 0.0
  max_stretch: 1
  clip_rewards: false
  life_loss_ends_return: true

# Each case that applies is laid over those above it.
algorithms:
  a3c: &a3c
    always: {learning_rate: 0.0005, entropy_weight: 0.001, value_weight: 0.5,
      normalise_advantages: false, gae_lambda: 0.95, epochs: 1}
    continuous: {learning_rate: 0.00025, momentum: 0.7, entropy_weight: 0.0, value_weight: 10.0,
      normalise_advantages: true}
    linear: {learning_rate: 0.0075}
    images: {learning_rate: 0.00025, warmup_updates: 100, momentum: 0.5, hidden: [256]}
    continuous images: {learning_rate: 0.0001, warmup_updates: 30, momentum: 0.9,
      activation: tanh, initial_deviation: 1.0, value_weight: 1.0}
  a2c: *a3c
  reinforce:
    always: {learning_rate: 0.005, momentum: 0.5, hidden: [64, 64], activation: tanh,
      entropy_weight: 0.001, value_weight: 0.5, normalise_advantages: false, baseline: true,
      discount_weight: false}
    linear: {learning_rate: 0.1}
    images: {learning_rate: 0.001, hidden: [256]}
  actor-critic:
    always: {learning_rate: 0.000125, hidden: [64, 64], activation: tanh, separate_value: true,
      gamma: 0.98, entropy_weight: 0.0001, value_weight: 2.0, normalise_advantages: false,
      discount_weight: false}
    linear: {learning_rate: 0.0025, separate_value: false}
    images: {learning_rate: 3.75e-05, hidden: [256], separate_value: false}
  ppo:
    always: {momentum: 0.9, hidden: [64, 64], entropy_weight: 0.005, value_weight: 2.0,
      normalise_advantages: true, gae_lambda: 0.95, clip_range: 0.2, epochs: 4, minibatch: 512}
    continuous: {entropy_weight: 0.0}
    linear: {learning_rate: 0.03}
    images: {learning_rate: 0.0005, hidden: [256], value_weight: 0.5, epochs: 3, minibatch: 256}
  trpo:
    always: {learning_rate: 0.005, momentum: 0.9, hidden: [64, 64], separate_value: true,
      precision: float32, gae_lambda: 0.95, max_kl: 0.01, cg_steps: 10, damping: 0.1,
      fisher_steps: 512, epochs: 6, minibatch: 512}
    linear: {learning_rate: 0.05}
    images: {learning_rate: 0.0005, hidden: [256]}
  acktr:
    always: {learning_rate: 1.0, hidden: [64, 64], separate_value: true, precision: float32,
      entropy_weight: 0.0, value_weight: 2.0, normalise_advantages: true, gae_lambda: 0.9,
      max_kl: 0.002, damping: 0.1, factor_decay: 0.95, refresh_updates: 10}
    linear: {separate_value: false}
    images: {hidden: [256], separate_value: false, refresh_updates: 50}
  impala:
    always: {learning_rate: 0.0005, entropy_weight: 0.001, value_weight: 0.5,
      normalise_advantages: false, max_rho: 1.0, max_trace: 1.0, trace_lambda: 0.95, queue: 1}
    continuous: {learning_rate: 0.00025, momentum: 0.7, entropy_weight: 0.0, value_weight: 10.0,
      normalise_advantages: true}
    linear: {learning_rate: 0.0075}
    images: {learning_rate: 0.00025, warmup_updates: 100, momentum: 0.5, hidden: [256]}
    continuous images: {learning_rate: 0.0001, warmup_updates: 30, momentum: 0.9,
      activation: tanh, initial_deviation: 1.0, value_weight: 1.0}
  off-pac:
    always: {square_decay: 0.999, max_gradient_norm: 100.0, trace_lambda: 0.4,
      correction_rate: 0.1, entropy_weight: 0.001, queue: 1, policy: linear, embedding: 0}
    linear: {learning_rate: 0.05}
  acer:
    always: {learning_rate: 0.0015, momentum: 0.9, square_decay: 0.999, entropy_weight: 0.001,
      value_weight: 0.5, replay_size: 50000, updates_per_step: 0.015625, minibatch: 256, queue: 1,
      sequence: 16, max_rho: 10.0, trace_lambda: 1.0, trust_region: 1.0, average_rate: 0.01}
    linear: {learning_rate: 0.03}
    images: {learning_rate: 0.0003, hidden: [256]}
  moppo:
    always: {learning_rate: 0.001, momentum: 0.9, square_decay: 0.999, hidden: [64, 64],
      replay_size: 1000000, updates_per_step: 0.5, minibatch: 128, priority_exponent: 0.0,
      importance_exponent: 0.5, queue: 1, critic_hidden: [128, 128], critic_rate: 0.002,
      n_step: 1, regressions: 2, fit_steps: 8, action_samples: 8, clip_range: 0.1, epochs: 2,
      entropy_weight: 0.01}
    linear: {learning_rate: 0.01}
    images: {learning_rate: 0.0001, hidden: [256], minibatch: 32, critic_hidden: [256, 64],
      critic_rate: 0.0003}
  sac:
    always: {learning_rate: 0.001, momentum: 0.9, square_decay: 0.999, hidden: [64, 64],
      initial_deviation: 1.0, replay_size: 1000000, updates_per_step: 0.25, minibatch: 128,
      priority_exponent: 0.0, importance_exponent: 0.5, queue: 1, critic_hidden: [128, 128],
      critic_rate: 0.002, n_step: 3, target_rate: 0.02, initial_temperature: 0.003,
      temperature_rate: 0.003, target_entropy: -1.0}
    linear: {learning_rate: 0.01}
    images: {learning_rate: 0.0001, hidden: [256], minibatch: 32, critic_hidden: [256, 64],
      critic_rate: 0.0003}
  own:
    always: {payload: gradients, timing: as it comes, queue: 0}
    images: {hidden: [256]}
