# docker build --build-arg VERSION="$(git describe --tags --always)" -t IMAGE .
FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETOS TARGETARCH
ARG VERSION=dev
RUN GOOS=$TARGETOS GOARCH=$TARGETARCH make build VERSION="$VERSION" \
 && install -D bin/pacer /out/usr/local/bin/pacer \
 && install -D -m 644 /etc/ssl/certs/ca-certificates.crt /out/etc/ssl/certs/ca-certificates.crt \
 && install -d -m 1777 /out/tmp \
 && mkdir /state

# For a member of a fleet: docker build --target haproxy
FROM debian:bookworm-slim AS haproxy
RUN apt-get update \
 && apt-get install -y --no-install-recommends haproxy ca-certificates \
 && rm -rf /var/lib/apt/lists/*
COPY --from=build /out/usr/local/bin/pacer /usr/local/bin/pacer
COPY --from=build --chown=65532:65532 /state /var/lib/pacer
USER 65532:65532
WORKDIR /var/lib/pacer
ENTRYPOINT ["/usr/local/bin/pacer"]

# In place of marathon-lb's image: docker build --target marathon-lb
# It runs as root, as that one does: ports below 1024 on the host's network and HAPROXY_SYSCTL_PARAMS need it.
FROM haproxy AS marathon-lb
USER 0:0
CMD ["sse", "--health-check", "--group", "external"]

FROM scratch
COPY --from=build /out/ /
COPY --from=build --chown=65532:65532 /state /var/lib/pacer
USER 65532:65532
# The embedded store makes ./pacer-data here. With --store kubernetes nothing is written.
WORKDIR /var/lib/pacer
ENTRYPOINT ["/usr/local/bin/pacer"]
