# From the repository's root: docker build -f deploy/Dockerfile -t streameval .
FROM python:3.11-slim AS build
WORKDIR /src
COPY pyproject.toml constraints.txt README.md ./
COPY streameval streameval
RUN python -m venv /opt/streameval \
 && /opt/streameval/bin/pip install --no-cache-dir --constraint constraints.txt ".[avro,protobuf]"

FROM python:3.11-slim
COPY --from=build /opt/streameval /opt/streameval
# Numba's cache is keyed by CPU model and features. `generic` fits every CPU of the architecture.
ENV PATH=/opt/streameval/bin:$PATH NUMBA_CPU_NAME=generic NUMBA_CACHE_DIR=/tmp/kernels
RUN NUMBA_CACHE_DIR=/opt/kernels python -m streameval.precompile
RUN install -d -o 10075 -g 10075 /var/lib/streameval
USER 10075:10075
WORKDIR /var/lib/streameval
EXPOSE 10075
# Numba ignores a cache that it cannot write to, so each start takes a copy.
ENTRYPOINT ["sh", "-c", "cp -R /opt/kernels/. \"$NUMBA_CACHE_DIR\" && exec streameval \"$@\"", "streameval"]
CMD ["run", "--config", "/etc/streameval/streameval.yml", "--listen", "0.0.0.0:10075", "--state-dir", "/var/lib/streameval"]
