# Each target makes its own environment in .venv, from the versions in requirements.lock.
#   make demo | test | test-lowest | lint
#   make graz02 | table1 | table2 | table3 | bench   [DATA=folder] [ARGS="more options"]

PYTHON ?= python3
VENV ?= .venv
WORK ?= work

BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check -c requirements.lock

OPTIONS = --data "$(or $(DATA),data)" $(ARGS)
# Without DATA, each named set is downloaded into data/, unless it is there.
download = $(if $(DATA),,$(foreach name,$(1),$(BIN)/ilcseg download $(name) --data data &&) true)

.PHONY: demo install install-dev test test-lowest lint graz02 table1 table2 table3 bench lock

demo: install
	$(BIN)/ilcseg demo --workdir "$(WORK)/demo"

test: install-dev
	$(BIN)/python -m pytest -n auto $(ARGS)

# Needs uv. Tests the oldest Python and libraries that pyproject.toml allows.
test-lowest:
	uv venv --quiet --clear --python 3.11 $(VENV)-lowest
	uv pip install --quiet --python $(VENV)-lowest --resolution lowest-direct \
		--editable ".[accurate,cluster]" --group test
	$(VENV)-lowest/bin/python -m pytest -n auto $(ARGS)

lint: install-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

graz02: install
	$(call download,ig02)
	$(BIN)/ilcseg run configs/graz02.yaml --workdir "$(WORK)/graz02" $(OPTIONS)

table1: install
	$(call download,ig02)
	$(BIN)/ilcseg tables configs/graz02.yaml --workdir "$(WORK)/graz02" $(OPTIONS)

table2: install
	$(call download,voc2007)
	$(BIN)/ilcseg tables configs/voc2007.yaml --workdir "$(WORK)/voc2007" $(OPTIONS)

table3: install
	$(call download,ig02)
	$(BIN)/ilcseg tables configs/graz02.yaml --costs --workdir "$(WORK)/graz02" $(OPTIONS)

bench: $(VENV)/.installed-bench $(VENV)/.installed-peers
	$(call download,ig02 voc2007 stanford)
	$(BIN)/python scripts/benchmark.py --work "$(WORK)" $(OPTIONS)

install: $(VENV)/.installed
install-dev: $(VENV)/.installed-dev

$(VENV)/.installed: pyproject.toml requirements.lock
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "ilcseg needs Python 3.11 or newer: make PYTHON=python3.11 ...")'
	$(PYTHON) -m venv $(VENV)
	$(INSTALL) pip
	$(INSTALL) --editable .
	@touch $@

$(VENV)/.installed-%: $(VENV)/.installed
	$(INSTALL) --editable ".[accurate,cluster]" --group $*
	@touch $@

# Needs uv. Add ARGS=--upgrade to move to newer releases.
lock:
	uv pip compile --quiet --universal --python-version 3.11 --no-annotate --all-extras \
		--group dev --group bench --custom-compile-command "make lock" $(ARGS) \
		pyproject.toml -o requirements.lock
