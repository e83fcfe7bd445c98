FROM python:3.14-slim

COPY pyproject.toml README.md /src/
COPY src /src/src
RUN pip install --no-cache-dir /src \
    && useradd --create-home --uid 1000 partgraph \
    && install -d -m 1777 /cache /work

# The weights and the network built from them go to /cache, which any user may write.
ENV XDG_CACHE_HOME=/cache
USER 1000
WORKDIR /work
ENTRYPOINT ["partgraph"]
CMD ["--help"]
