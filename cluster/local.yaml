# Your own machines. Fill in `provider` and `auth`, then run in the checkout:
#   ray up cluster/local.yaml
cluster_name: a3c
auth_mode: token

provider:
  type: local
  # Addresses on a network that you trust.
  head_ip: HEAD_ADDRESS
  worker_ips: [WORKER_ADDRESS_1, WORKER_ADDRESS_2]
auth:
  ssh_user: USER
  # The head gets a copy, to reach the workers. Use a key that opens nothing else.
  ssh_private_key: ~/.ssh/a3c-cluster

file_mounts:
  ~/.a3c/source/a3c: a3c
  ~/.a3c/source/cluster: cluster
  ~/.a3c/source/pyproject.toml: pyproject.toml
  ~/.a3c/source/constraints.txt: constraints.txt
  ~/.a3c/source/README.md: README.md
  # Variables for every node, one NAME=value a line, such as a bucket's credentials:
  # ~/.a3c/env: ~/cluster.env
rsync_exclude: [__pycache__]

setup_commands:
  - . ~/.a3c/source/cluster/activate.sh && bash ~/.a3c/source/cluster/install.sh atari

head_start_ray_commands:
  - ray stop
  # Ray's newer autoscaler can leave some of the listed machines out.
  - >-
    . ~/.a3c/source/cluster/activate.sh ray && RAY_enable_autoscaler_v2=0
    ray start --head --port=6379 --dashboard-host=127.0.0.1
    --autoscaling-config=~/ray_bootstrap_config.yaml
worker_start_ray_commands:
  - ray stop
  # A worker stops once the head has been gone for 30 seconds.
  - >-
    . ~/.a3c/source/cluster/activate.sh ray && RAY_gcs_rpc_server_reconnect_timeout_s=30
    ray start --address=$RAY_HEAD_IP:6379
  - bash ~/.a3c/source/cluster/end-with-raylet.sh
