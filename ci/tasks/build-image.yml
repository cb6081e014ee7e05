# Writes one OCI layout with both architectures to image/image.
platform: linux
image_resource:
  type: registry-image
  source:
    repository: concourse/oci-build-task
inputs:
  - name: repo
  - name: description
outputs:
  - name: image
caches:
  - path: cache
params:
  CONTEXT: repo
  DOCKERFILE: repo/docker/Dockerfile
  BUILD_ARGS_FILE: description/build-args
  IMAGE_PLATFORM: linux/amd64,linux/arm64
  OUTPUT_OCI: "true"
run:
  path: build
