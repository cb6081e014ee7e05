# The image of the resource type. Build it from the top of the checkout, with
# `make image` or `docker build -f docker/Dockerfile .`. See docs/image.md.

ARG BASE_IMAGE=docker.io/library/debian:trixie-slim
ARG GO_IMAGE=docker.io/library/golang:1.26-trixie

FROM --platform=$BUILDPLATFORM ${GO_IMAGE} AS programs
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY cmd cmd
COPY docker/install-engines docker/install-engines
COPY internal internal
COPY pkg pkg
ARG TARGETARCH
ARG VERSION=dev
ENV CGO_ENABLED=0 GOOS=linux GOARCH=$TARGETARCH
RUN go build -trimpath -buildvcs=false -o /out/resource/ \
      -ldflags "-s -w -X terraform-resource/pkg/internal/concourse.Release=$VERSION" ./cmd/... \
 && go build -trimpath -buildvcs=false -o /out/ -ldflags "-s -w" ./docker/install-engines ./pkg/cmd/install-providers

FROM ${BASE_IMAGE} AS system
RUN apt-get update \
 && DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends \
      bash ca-certificates curl git jq openssh-client \
 && apt-get clean \
 && rm -rf /var/lib/apt/lists/*

# A stage of its own, so that a password in ENGINE_MIRROR stays out of the image's history.
FROM system AS engines
COPY --from=programs /out/install-engines /usr/local/bin/
# Lists of exact versions. The first of each is on PATH; "none" leaves that engine out.
ARG TERRAFORM_VERSIONS=1.15.5
ARG OPENTOFU_VERSIONS=1.11.5
# A folder in the build context to copy engines from, instead of downloading them.
ARG ENGINES_FROM=
ARG ENGINE_MIRROR=
RUN --mount=type=bind,source=${ENGINES_FROM:-docker},target=/mnt/engines \
    --mount=type=secret,id=engine_key \
    if [ -s /run/secrets/engine_key ]; then export TF_RESOURCE_ENGINE_KEY_FILE=/run/secrets/engine_key; fi \
 && install-engines -root /out -terraform "$TERRAFORM_VERSIONS" -opentofu "$OPENTOFU_VERSIONS" \
      -mirror "$ENGINE_MIRROR" -from "${ENGINES_FROM:+/mnt/engines}"

FROM system
COPY --from=engines /out/ /
COPY --from=programs /out/install-engines /out/install-providers /usr/local/bin/
COPY --from=programs /out/resource/ /opt/resource/
COPY LICENSE /usr/share/doc/terraform-resource/
ENV CHECKPOINT_DISABLE=1
CMD ["bash"]

ARG VERSION=dev
ARG REVISION=
ARG SOURCE_URL=
LABEL org.opencontainers.image.title="terraform-resource" \
      org.opencontainers.image.description="A Concourse resource type for Terraform and OpenTofu" \
      org.opencontainers.image.version="$VERSION" \
      org.opencontainers.image.revision="$REVISION" \
      org.opencontainers.image.source="$SOURCE_URL"
