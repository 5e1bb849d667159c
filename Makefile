# Every path here is relative, so the checkout's own path may hold spaces.

PYTHON ?= python3
BIN := .venv/bin

.PHONY: up test lint bench

# make up PORT=7500
up: .venv/.installed
	@exec $(BIN)/rollbook up $(if $(filter command line,$(origin PORT)),--port $(PORT))

# make test ARGS="tests/local -x"
test: .venv/.installed-dev
	$(BIN)/python -P -m pytest -n 3 --dist loadgroup --no-loadscope-reorder $(ARGS)

# make bench ARGS="--sessions 1000 --minutes 1"
bench: .venv/.installed-dev
	$(BIN)/python -m pip install --quiet --disable-pip-version-check agentsview==0.46.1
	PYTHONPATH=tests $(BIN)/python -P -m benchmarks.scale $(ARGS)

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/pip:
	@"$(PYTHON)" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null || { \
	  found=$$("$(PYTHON)" -V 2>&1) || found="not installed"; \
	  echo "Rollbook needs Python 3.11 or newer, and $(PYTHON) is $$found." >&2; \
	  echo "Install a newer one and name it: make $(MAKECMDGOALS) PYTHON=python3.12" >&2; exit 1; }
	"$(PYTHON)" -m venv .venv

.venv/.installed: pyproject.toml | $(BIN)/pip
	@echo "Installing Rollbook into .venv. This takes a minute, once."
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable .
	@touch $@

.venv/.installed-dev: pyproject.toml | $(BIN)/pip
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable '.[dev]'
	@touch $@ .venv/.installed
