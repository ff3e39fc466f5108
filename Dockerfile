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

FROM scratch
COPY --from=build /out/ /
COPY --from=build --chown=65532:65532 /state /var/lib/pacer
USER 65532:65532
# The embedded store makes ./pacer-data here. With --store kubernetes nothing is written.
WORKDIR /var/lib/pacer
ENTRYPOINT ["/usr/local/bin/pacer"]
