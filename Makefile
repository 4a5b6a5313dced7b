# Each target makes its own environment in .venv, from the versions in requirements.lock.
#   make demo | test | lint
#   make graz02 | table1 | table2 | table3 | bench   [DATA=folder] [JOBS=n] [ARGS="more options"]

PYTHON ?= python3
VENV ?= .venv
WORK ?= work

BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check -c requirements.lock
OPTIONS = $(if $(JOBS),--jobs $(JOBS)) $(ARGS)

.PHONY: demo install install-dev test lint lock

demo: install
	$(BIN)/ilcseg demo --workdir "$(WORK)/demo"

test: install-dev
	$(BIN)/python -m pytest $(ARGS)

lint: install-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

install: $(VENV)/.installed
install-dev: $(VENV)/.installed-dev

$(VENV)/.installed: pyproject.toml requirements.lock
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "ilcseg needs Python 3.11 or newer: make PYTHON=python3.11 ...")'
	$(PYTHON) -m venv $(VENV)
	$(INSTALL) pip
	$(INSTALL) --editable .
	@touch $@

$(VENV)/.installed-%: $(VENV)/.installed
	$(INSTALL) --editable ".[cluster]" --group $*
	@touch $@

# Needs uv. Add ARGS=--upgrade to move to newer releases.
lock:
	uv pip compile --quiet --universal --python-version 3.11 --no-annotate --all-extras \
		--group dev --group bench --custom-compile-command "make lock" $(ARGS) \
		pyproject.toml -o requirements.lock
