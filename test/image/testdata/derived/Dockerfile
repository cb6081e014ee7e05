ARG IMAGE
FROM ${IMAGE}
RUN --mount=type=bind,target=/mnt/context \
    umask 077 && install-providers -mirror /mnt/context/mirror /mnt/context/.terraform.lock.hcl
USER 65534
RUN test -x /opt/providers/*/hashicorp/null/*/*/terraform-provider-* && test -r /opt/providers/*/hashicorp/null/*/*.verified
USER root
