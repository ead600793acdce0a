# AWS: an on-demand head and spot workers. Run in the checkout:
#   pip install boto3 && ray up cluster/aws.yaml
cluster_name: a3c
auth_mode: token
max_workers: 8
idle_timeout_minutes: 5

provider:
  type: aws
  region: us-west-2
  # One zone, since traffic between zones is billed.
  availability_zone: us-west-2a
  # Otherwise `ray down` only stops the head, and its disk is still billed.
  cache_stopped_nodes: false
auth:
  ssh_user: ubuntu

head_node_type: head
available_node_types:
  head:
    # No workers here: its CPUs are for the parameter server.
    resources: {CPU: 0}
    node_config:
      <<: &machine
        ImageId: resolve:ssm:/aws/service/canonical/ubuntu/server/26.04/stable/current/amd64/hvm/ebs-gp3/ami-id
        BlockDeviceMappings:
          - DeviceName: /dev/sda1
            Ebs: {VolumeSize: 60, VolumeType: gp3, Encrypted: true, DeleteOnTermination: true}
        MetadataOptions: {HttpTokens: required}
      InstanceType: m7i.xlarge
      # To launch workers it needs EC2 rights, ssm:GetParameters for the image, and iam:PassRole for
      # their role. To use a bucket it needs that too.
      IamInstanceProfile: {Name: HEAD_PROFILE}
  worker:
    min_workers: 2
    max_workers: 8
    resources: {CPU: 16}
    node_config:
      <<: *machine
      InstanceType: c7i.4xlarge
      InstanceMarketOptions:
        MarketType: spot
        SpotOptions: {SpotInstanceType: one-time, InstanceInterruptionBehavior: terminate}
      # It needs only the bucket. Without a bucket, leave this line out.
      IamInstanceProfile: {Name: WORKER_PROFILE}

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
  - . ~/.a3c/source/cluster/activate.sh && bash ~/.a3c/source/cluster/install.sh atari,box2d boto3
head_setup_commands: []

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
