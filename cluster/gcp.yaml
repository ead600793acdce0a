# Google Cloud: an on-demand head and spot workers. Replace PROJECT twice, then run in the
# checkout:
#   pip install google-api-python-client cryptography && ray up cluster/gcp.yaml
cluster_name: a3c
auth_mode: token
max_workers: 8
idle_timeout_minutes: 5

provider:
  type: gcp
  project_id: PROJECT
  region: us-west1
  availability_zone: us-west1-a
  cache_stopped_nodes: false
auth:
  ssh_user: ubuntu

head_node_type: head
available_node_types:
  head:
    # No workers here: its CPUs are for the parameter server.
    resources: {CPU: 0}
    node_config:
      machineType: n2-standard-4
      disks: &disks
        - boot: true
          autoDelete: true
          type: PERSISTENT
          initializeParams:
            diskSizeGb: 60
            sourceImage: projects/ubuntu-os-cloud/global/images/family/ubuntu-2604-lts-amd64
  worker:
    min_workers: 2
    max_workers: 8
    resources: {CPU: 16}
    node_config:
      machineType: n2-highcpu-16
      disks: *disks
      scheduling:
        provisioningModel: SPOT
        # A worker that is only stopped keeps its disk, which is billed even after `ray down`.
        instanceTerminationAction: DELETE
      # The account that Ray makes for the head. Workers get only its rights on buckets.
      serviceAccounts:
        - email: ray-autoscaler-sa-v1@PROJECT.iam.gserviceaccount.com
          scopes: [https://www.googleapis.com/auth/devstorage.read_write]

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
  - cloud-init status --wait || true
  - sudo apt-get update -q && sudo apt-get -o DPkg::Lock::Timeout=300 install -qy python3-venv python3-dev swig g++
  - . ~/.a3c/source/cluster/activate.sh && bash ~/.a3c/source/cluster/install.sh atari,box2d
head_setup_commands:
  - ~/.a3c/venv/bin/pip install --quiet google-api-python-client cryptography

head_start_ray_commands:
  - ray stop
  - >-
    . ~/.a3c/source/cluster/activate.sh ray && ulimit -n 65536 &&
    ray start --head --port=6379 --dashboard-host=127.0.0.1
    --autoscaling-config=~/ray_bootstrap_config.yaml
worker_start_ray_commands:
  - ray stop
  - >-
    . ~/.a3c/source/cluster/activate.sh ray && ulimit -n 65536 &&
    ray start --address=$RAY_HEAD_IP:6379
