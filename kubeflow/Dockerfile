# From the repository's root:
#   docker build -f kubeflow/Dockerfile -t implicitce .
#   docker build -f kubeflow/Dockerfile -t implicitce:gpu --build-arg DEVICE=gpu .
ARG DEVICE=cpu

# The full image has the compiler that a few of TFX's dependencies need.
FROM python:3.10-bookworm AS cpu
ENV UV_NO_CACHE=1 UV_COMPILE_BYTECODE=1 VIRTUAL_ENV=/opt/venv
RUN pip install --no-cache-dir uv && python -m venv /opt/venv
WORKDIR /source
COPY pyproject.toml requirements.txt ./
# As constraints, the pins leave the development tools out.
RUN uv pip install -r pyproject.toml -c requirements.txt

# CUDA comes as wheels, so the node needs only NVIDIA's driver.
# The links put the libraries and the assembler where TensorFlow 2.16 looks for them.
FROM cpu AS gpu
RUN uv pip install "tensorflow[and-cuda]" -c requirements.txt \
    && cd /opt/venv/lib/python3.10/site-packages \
    && ln -sr nvidia/*/lib/*.so* tensorflow/ \
    && ln -sr nvidia/cuda_nvcc/bin/ptxas /opt/venv/bin/

FROM ${DEVICE} AS built
COPY . .
RUN uv pip install --no-deps .

FROM python:3.10-slim-bookworm
RUN useradd --uid 10001 --home-dir /tmp implicitce
COPY --from=built /opt/venv /opt/venv
# /tmp is the only folder that has to be writable.
ENV PATH=/opt/venv/bin:$PATH \
    HOME=/tmp \
    NUMBA_CACHE_DIR=/tmp/numba \
    PYTHONUNBUFFERED=1 \
    NVIDIA_DRIVER_CAPABILITIES=compute,utility
USER 10001:10001
WORKDIR /tmp
EXPOSE 8500 8501
ENTRYPOINT ["implicitce"]
