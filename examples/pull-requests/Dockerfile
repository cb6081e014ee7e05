# The image for this pipeline: the resource's own, with conftest added. In this folder, run:
#   docker build --build-arg BASE=registry.example.com/terraform-resource:v1 \
#     -t registry.example.com/terraform-resource:v1-conftest .
ARG BASE
FROM ${BASE}
COPY --from=docker.io/openpolicyagent/conftest:v0.68.0 /conftest /usr/local/bin/conftest
