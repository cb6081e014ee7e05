# The image for this pipeline: the resource's own, with conftest added.
ARG BASE
FROM ${BASE}
COPY --from=openpolicyagent/conftest:v0.68.0 /conftest /usr/local/bin/conftest
