# From the repository's root: docker build -f deploy/docker/Dockerfile -t shapegate .
FROM rust:1.95-slim-bookworm AS build
WORKDIR /src
COPY . .
RUN --mount=type=cache,target=/usr/local/cargo/registry \
    --mount=type=cache,target=/src/target \
    cargo build --release --locked --bin shapegate \
    && deploy/docker/assemble target/release/shapegate /image \
    && mkdir /data

FROM scratch
COPY --from=build /image /
COPY --from=build --chown=65532:65532 /data /var/lib/shapegate
ENV PATH=/usr/bin
ENV SHAPEGATE_CONFIG=/etc/shapegate/shapegate.toml
ENV SHAPEGATE_DATA_DIR=/var/lib/shapegate
ENV SHAPEGATE_LISTEN=0.0.0.0:8700
ENV SHAPEGATE_ADMIN=0.0.0.0:8701
ENV SHAPEGATE_LOG=json
USER 65532:65532
EXPOSE 8700 8701
ENTRYPOINT ["shapegate"]
CMD ["serve"]
