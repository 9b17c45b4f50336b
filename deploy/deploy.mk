# Offline bundles, the BlueOS image, and the checks of them that are too slow for `make test`.
ARCH ?= aarch64
DIVES ?= $(wildcard $(DATA)/haizhe/*/*_0.csv)
PLATFORM ?= linux/arm/v7
IMAGE := localhost/blueos-auvdiag
IMAGE_CHECK = $(PYTHON) -m deploy.image_check $(IMAGE)
DEPLOY_WORK := build/deploy
ARM_SYSROOT := $(DEPLOY_WORK)/trixie-arm64

.PHONY: bundle bundle-test arm-check image-check

bundle: $(INSTALLED)
	$(PYTHON) deploy/bundle.py --arch $(ARCH) $(if $(CONFIG),--config "$(CONFIG)") $(BUNDLE_OPTIONS)

bundle-test: $(INSTALLED)
	AUVDIAG_WHOLE_BUNDLE=1 $(PYTHON) -m pytest tests/deploy/test_whole_bundle.py

# Needs Debian's qemu-user and mmdebstrap.
arm-check: $(INSTALLED) $(ARM_SYSROOT)/usr/bin/python3.13
	$(if $(DIVES),,$(error no dives in $(DATA)/haizhe; set DATA, or name recordings in DIVES))
	$(PYTHON) deploy/bundle.py --arch aarch64 --python 3.13 --out $(DEPLOY_WORK)/aarch64.pyz
	$(PYTHON) deploy/arm_check.py $(DEPLOY_WORK)/aarch64.pyz $(ARM_SYSROOT) $(DIVES)

$(ARM_SYSROOT)/usr/bin/python3.13:
	mkdir -p $(DEPLOY_WORK)
	mmdebstrap --variant=extract --arch=arm64 --include=python3.13,libstdc++6 trixie $(ARM_SYSROOT)

# Needs Debian's buildah and qemu-user-static.
image-check: $(INSTALLED)
	buildah build --layers --isolation chroot --platform $(PLATFORM) --file deploy/blueos/Dockerfile \
		--tag $(IMAGE) $(IMAGE_OPTIONS) .
	$(AUVDIAG) baseline $(DATA)/ardusub/robosub_dive.tlog --out $(DEPLOY_WORK)/real.onnx
	$(IMAGE_CHECK) $(DEPLOY_WORK)/real.onnx $(DATA)/ardusub/robosub_dive.tlog
	$(AUVDIAG) baseline $(DATA)/sitl/standard/learn --out $(DEPLOY_WORK)/sitl.onnx
	$(IMAGE_CHECK) $(DEPLOY_WORK)/sitl.onnx $(DATA)/sitl/standard/faulty/02.tlog
