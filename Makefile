# Each target sets up what it needs, in a virtual environment here. It takes the Python named in
# .python-version, the newest for which onnxruntime and TensorFlow are built.
SYSTEM_PYTHON ?= python$(shell cat .python-version)
PYTHON := .venv/bin/python
AUVDIAG := .venv/bin/auvdiag
DATA ?= $(or $(AUVDIAG_DATA),../shared/data)
BASE := .venv/base.done
INSTALLED := .venv/dev.done

.PHONY: demo test test-install lint soak bench accuracy

demo: $(BASE)
	$(AUVDIAG) demo

# By default the files with the fewest tests run last, and the slowest of all is one of them.
test: $(INSTALLED)
	AUVDIAG_DATA=$(DATA) $(PYTHON) -m pytest -q -n 2 --dist loadfile --no-loadscope-reorder

# Installs from a wheel and from a git URL, outside the checkout and without TensorFlow.
test-install: $(INSTALLED)
	AUVDIAG_DATA=$(DATA) $(PYTHON) -m pytest -q tests/install/check_install.py

lint: $(INSTALLED)
	$(PYTHON) -m ruff check .
	$(PYTHON) -m ruff format --check .
	.venv/bin/lint-imports --no-cache
	$(PYTHON) -m mypy
	$(PYTHON) -m mypy deploy/*.py deploy/blueos/start.py
	MYPYPATH=deploy/installer $(PYTHON) -m mypy deploy/installer/*.py

soak: $(INSTALLED)
	AUVDIAG_SOAK=1 $(PYTHON) -m pytest -q -s tests/soak

bench: $(INSTALLED)
	$(PYTHON) benchmarks/speed.py $(DATA)

# For options, such as a choice of sets: make accuracy ARGS=--help
accuracy: $(BASE)
	$(PYTHON) benchmarks/accuracy.py $(DATA) $(ARGS)

# An environment that another version of Python left is made afresh.
version_of = $(shell $(1) -c 'import sys; print(sys.version_info[:2])' 2>/dev/null)
ifneq ($(call version_of,$(PYTHON)),$(call version_of,$(SYSTEM_PYTHON)))
.PHONY: $(PYTHON)
endif

$(PYTHON):
	@$(SYSTEM_PYTHON) -c '' || { echo "Install $(SYSTEM_PYTHON), or name Python 3.13 or 3.14 in SYSTEM_PYTHON."; exit 1; }
	@test ! -e .venv || echo "Replacing .venv, which another Python made."
	$(SYSTEM_PYTHON) -m venv --clear .venv

$(BASE): pyproject.toml $(PYTHON)
	$(PYTHON) -m pip install --quiet --editable .
	touch $@

$(INSTALLED): pyproject.toml $(PYTHON)
	$(PYTHON) -m pip install --quiet --editable '.[dev]'
	touch $@ $(BASE)

include models.mk deploy/deploy.mk
