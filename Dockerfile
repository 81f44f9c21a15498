FROM python:3.11-slim

# PyTorch's CPU index keeps several GB of CUDA libraries out of the image.
ARG TORCH_INDEX=https://download.pytorch.org/whl/cpu

WORKDIR /opt/oncoflow
COPY constraints.txt ./
RUN pip install --no-cache-dir --constraint constraints.txt --index-url "$TORCH_INDEX" --no-deps torch
COPY pyproject.toml README.md LICENSE ./
COPY src src
COPY flows flows
RUN pip install --no-cache-dir --constraint constraints.txt ".[postgres]"

RUN useradd --create-home --uid 1000 oncoflow \
    && install --directory --owner oncoflow /workspace /artifacts
USER oncoflow
# The installed package is read-only to this user, so compiled kernels and Prefect's UI go elsewhere.
ENV NUMBA_CACHE_DIR=/home/oncoflow/.cache/numba \
    PREFECT_UI_STATIC_DIRECTORY=/home/oncoflow/.cache/prefect-ui \
    DO_NOT_TRACK=1 \
    MLFLOW_DISABLE_TELEMETRY=true \
    MLFLOW_MODEL_CATALOG_URI="" \
    PREFECT_SERVER_ANALYTICS_ENABLED=false \
    PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT=false

WORKDIR /workspace
CMD ["oncoflow", "run"]
