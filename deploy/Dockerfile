# From the top of the checkout: docker build -f deploy/Dockerfile -t cadmas .
FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETOS TARGETARCH
RUN --mount=type=cache,target=/root/.cache/go-build \
    CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH \
    go build -trimpath -ldflags "-s -w" -o /image/usr/local/bin/sidecar ./cmd/sidecar \
 && mkdir -p /image/etc/ssl/certs /empty \
 && cp /etc/ssl/certs/ca-certificates.crt /image/etc/ssl/certs/

# For the test judge, which needs a sandbox and programs to run. Add yours here,
# and build with --target judge. docs/guides/deploy.md says how to run it.
FROM debian:trixie-slim AS judge
RUN apt-get update \
 && apt-get install -y --no-install-recommends bubblewrap ca-certificates python3 python3-pytest \
 && rm -rf /var/lib/apt/lists/* \
 && install -d -o 65532 -g 65532 /data
COPY --from=build /image/usr/local/bin/sidecar /usr/local/bin/
USER 65532:65532
ENV CADMAS_DATA=/data CADMAS_LISTEN=0.0.0.0:7480 CADMAS_LOG_FORMAT=json
VOLUME /data
EXPOSE 7480
ENTRYPOINT ["/usr/local/bin/sidecar"]
CMD ["serve"]

# The last stage is the default image.
FROM scratch
COPY --from=build /image/ /
COPY --from=build --chown=65532:65532 /empty /data
# Plugins talk to the sidecar over sockets in here.
COPY --from=build --chown=65532:65532 /empty /tmp
USER 65532:65532
# An address beyond loopback needs CADMAS_TOKEN, so the image is never open by accident.
ENV CADMAS_DATA=/data CADMAS_LISTEN=0.0.0.0:7480 CADMAS_LOG_FORMAT=json
VOLUME /data
EXPOSE 7480
ENTRYPOINT ["/usr/local/bin/sidecar"]
CMD ["serve"]
