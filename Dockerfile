# `docker build .` compiles from source. To package a binary built elsewhere,
# with no image to pull, put pannier and ca-certificates.crt in dist/ and add
# `--target prebuilt`. That stage comes first because the classic builder runs
# every stage before its target.
ARG GO_IMAGE=golang:1.26

FROM scratch AS folders
WORKDIR /empty

FROM scratch AS base
COPY --from=folders --chown=65532:65532 /empty /tmp
COPY --from=folders --chown=65532:65532 /empty /data
ENV PANNIER_LISTEN=:8080 XDG_DATA_HOME=/data SSL_CERT_FILE=/ca-certificates.crt
USER 65532:65532
EXPOSE 8080
ENTRYPOINT ["/pannier"]
CMD ["serve"]

FROM base AS prebuilt
# The brackets let a build from source pass through here without a dist/.
COPY LICENSE dis[t] /

FROM ${GO_IMAGE} AS build
WORKDIR /src
ENV CGO_ENABLED=0
COPY . .
# For `pannier --version`: --build-arg COMMIT=$(git rev-parse HEAD)
ARG COMMIT
RUN go build -trimpath -ldflags="-s -w -X main.builtFrom=$COMMIT" -o /pannier ./cmd/pannier

FROM base
COPY LICENSE /
COPY --from=build /pannier /etc/ssl/certs/ca-certificates.crt /
