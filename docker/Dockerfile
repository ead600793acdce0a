# Build in the checkout: docker build --file docker/Dockerfile --tag a3c .
ARG BASE=docker.io/library/python:3.14-slim-trixie
FROM ${BASE}

# KubeRay's probes use wget.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends wget \
    && rm -rf /var/lib/apt/lists/*

# Not in a virtual environment: KubeRay starts Ray from a login shell, which resets PATH.
# PyPI's torch brings several GB of CUDA libraries. The headers and tests are for building torch.
ARG TORCH_INDEX=https://download.pytorch.org/whl/cpu
COPY constraints.txt /opt/a3c/
RUN pip install --no-cache-dir --constraint /opt/a3c/constraints.txt --index-url "${TORCH_INDEX}" torch \
    && cd "$(python -c 'import os, torch; print(os.path.dirname(torch.__file__))')" \
    && rm -rf include test

# TensorBoard reads s3:// through boto3. SWIG and the compiler are for building Box2D.
ARG EXTRAS=atari,box2d
COPY pyproject.toml README.md /opt/a3c/
COPY a3c /opt/a3c/a3c
RUN apt-get update \
    && apt-get install --yes --no-install-recommends swig g++ \
    && pip install --no-cache-dir --constraint /opt/a3c/constraints.txt "/opt/a3c[${EXTRAS}]" boto3 \
    && apt-get purge --yes --auto-remove swig g++ \
    && rm -rf /var/lib/apt/lists/*

# Any user may write to the home, so that `--user` works. Without a bootstrap file, Ray's dashboard
# asks cloud metadata addresses where it is.
RUN useradd --uid 1000 --user-group --create-home a3c \
    && echo '{}' >/home/a3c/ray_bootstrap_config.yaml \
    && chmod 1777 /home/a3c \
    && install --directory --owner a3c --group a3c /work

# cluster/settings.env explains these.
ENV OMP_NUM_THREADS=1 \
    MALLOC_MMAP_THRESHOLD_=33554432 \
    MALLOC_TRIM_THRESHOLD_=268435456 \
    RAY_enable_metrics_collection=0 \
    RAY_task_events_report_interval_ms=0 \
    RAY_worker_niceness=0 \
    RAY_JOB_STOP_WAIT_TIME_S=60 \
    RAY_USAGE_STATS_ENABLED=0 \
    RAY_USAGE_STATS_REPORT_URL=nowhere
ENV HOME=/home/a3c USER=a3c
USER 1000:1000
WORKDIR /work
CMD ["a3c", "--help"]
