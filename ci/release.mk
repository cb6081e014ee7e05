# The image and the release archives. docs/image.md lists the variables.

IMAGE ?= localhost/terraform-resource:dev
REVISION ?= $(shell git rev-parse HEAD 2>/dev/null)
IMAGE_ROUTE ?= $(shell docker/route.sh)

# With a conda client at hand, the vendors' sites are not needed.
TOOLS_FROM ?= $(if $(strip $(foreach client,micromamba mamba conda,$(shell command -v $(client)))),conda,auto)
INSTALL_TOOLS = go run ./ci/tools -from $(TOOLS_FROM)

# pinned names the engines of one kind for ci/tools: those asked for, or else the Dockerfile's.
comma := ,
versions = $(if $(filter undefined,$(origin $1)),$(shell sed -n 's/^ARG $1=//p' docker/Dockerfile),$($1))
pinned = $(addprefix $1@,$(filter-out none,$(subst $(comma), ,$(call versions,$2))))
LOCAL_ENGINES = $(if $(ENGINES_FROM)$(ENGINE_MIRROR),,$(strip $(call pinned,terraform,TERRAFORM_VERSIONS) $(call pinned,opentofu,OPENTOFU_VERSIONS)))

.PHONY: image image-test image-test-only dist

image: ## Build the image with Docker or buildah
	$(if $(and $(filter local,$(IMAGE_ROUTE)),$(LOCAL_ENGINES)),$(INSTALL_TOOLS) $(LOCAL_ENGINES))
	@IMAGE='$(IMAGE)' IMAGE_ROUTE='$(IMAGE_ROUTE)' VERSION='$(VERSION)' REVISION='$(REVISION)' docker/build.sh

image-test: image ## Build the image, then run put, get, check and an abort inside it
	@$(MAKE) --no-print-directory image-test-only

image-test-only: ## Test an IMAGE that is already built
	$(INSTALL_TOOLS) opentofu null@3.2.4 random@3.7.2
	IMAGE='$(IMAGE)' IMAGE_ROUTE='$(IMAGE_ROUTE)' go test -count=1 -timeout 20m -v -tags image ./test/image

dist: ## Write reproducible archives and their checksums into dist/
	go run ./ci/dist -version '$(VERSION)'
