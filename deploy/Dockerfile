# From the repository's root: docker build -f deploy/Dockerfile -t biaswatch:local .

# Its output changes only with the list of dependencies, so other edits keep the next stage.
FROM python:3.11-slim-bookworm AS requirements
COPY pyproject.toml /source/
# The image includes the torch extra, for GPUs and the local language model.
RUN python -c "import sys, tomllib; project = tomllib.load(sys.stdin.buffer)['project']; \
print(*project['dependencies'], *project['optional-dependencies']['torch'], sep='\n')" \
    < /source/pyproject.toml > /source/requirements.txt


# The full image has compilers, for a platform on which some dependency has no wheel.
FROM python:3.11-bookworm AS dependencies
COPY --from=requirements /source/requirements.txt /source/
COPY constraints.txt /source/
# An index with another build of torch: for an older GPU, or with no CUDA libraries.
ARG TORCH_INDEX=""
RUN --mount=type=cache,target=/root/.cache/pip \
    python -m venv /opt/venv \
    && if [ -n "$TORCH_INDEX" ]; then /opt/venv/bin/pip install --no-deps \
        --constraint /source/constraints.txt --index-url "$TORCH_INDEX" torch; fi \
    && /opt/venv/bin/pip install \
        --constraint /source/constraints.txt --requirement /source/requirements.txt


FROM dependencies AS build
COPY . /source/
# A clone that only its owner can read must still give an image that any user can run.
RUN chmod -R a+rX /source \
    && /opt/venv/bin/pip wheel --no-deps --wheel-dir /opt/wheels /source \
    && /opt/venv/bin/pip install --no-deps --no-index /opt/wheels/*.whl
# The doctor fetches the scorer's base, both parsers, the language model and the Selectors' base,
# and proves that they work.
RUN --mount=type=cache,target=/downloads,sharing=locked \
    XDG_CACHE_HOME=/downloads /opt/venv/bin/biaswatch doctor --task sexism --store /tmp/trial \
    && XDG_CACHE_HOME=/downloads /opt/venv/bin/biaswatch doctor --task sexism --store /tmp/trial \
        --model google/flan-t5-base \
    && mkdir -p /opt/models/huggingface \
    && cp -a /downloads/biaswatch /opt/models/ \
    && cp -a /downloads/huggingface/hub /opt/models/huggingface/ \
    && chmod -R a+rX /opt/models


FROM python:3.11-slim-bookworm
COPY --from=dependencies /opt/venv /opt/venv
COPY --from=build /opt/models /opt/models
# Group 0 is the group of a user id that the image does not know.
RUN --mount=type=bind,from=build,source=/opt/wheels,target=/opt/wheels \
    /opt/venv/bin/pip install --no-deps --no-index --no-cache-dir /opt/wheels/*.whl \
    && install -d -o 10001 -g 0 -m 775 /var/lib/biaswatch

# torch asks for the user's name, and a numeric user has none but this.
ENV PATH=/opt/venv/bin:$PATH \
    USER=biaswatch \
    HOME=/tmp \
    XDG_CACHE_HOME=/opt/models \
    XDG_DATA_HOME=/var/lib \
    NUMBA_CACHE_DIR=/tmp/numba \
    HF_HUB_OFFLINE=1 \
    PYTHONUNBUFFERED=1
USER 10001:10001
WORKDIR /var/lib/biaswatch

# The build fails here if the image needs the network or root.
RUN --network=none mkdir /tmp/trial \
    && HOME=/tmp/trial TMPDIR=/tmp/trial biaswatch doctor --task sexism --store /tmp/trial/store \
        --model google/flan-t5-base \
    && rm -rf /tmp/trial /tmp/numba

EXPOSE 9464
HEALTHCHECK --interval=15s --timeout=10s --start-period=60s \
    CMD ["python", "-c", "from urllib.request import *; build_opener(ProxyHandler({})).open('http://127.0.0.1:9464/healthz', timeout=5)"]
# No shell stands between, so SIGTERM reaches the daemon and it drains.
ENTRYPOINT ["biaswatch"]
CMD ["run"]
