PYTHON ?= python3
VENV ?= .venv
BIN := $(abspath $(VENV))/bin
DEMO := $(VENV)/.demo
ENV := $(VENV)/.dev
# uv installs several times faster than pip, but does not read pip's settings for a mirror.
INDEX = $(shell $(BIN)/python -m pip config get global.index-url 2>/dev/null || echo "$$PIP_INDEX_URL")
INSTALL = $(BIN)/uv pip install --quiet --python $(BIN)/python $(addprefix --default-index ,$(INDEX))

# Without cached bytecode, every run of a Python program would compile SciPy again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test lint browser lock

demo: $(DEMO)
	$(BIN)/influence tune case_studies/multigrid/study.toml

test:
	$(MAKE) -j2 lint browser
	$(BIN)/pytest -n auto --maxprocesses 4 --dist worksteal

lint: $(ENV)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# The report is tested in a real browser. Without one that test skips, except in CI.
browser:
	@command -v chromium chromium-browser google-chrome >/dev/null || sh mk/debian.sh chromium || true

lock: $(BIN)/uv
	$(BIN)/uv pip compile --quiet pyproject.toml --all-extras --group dev --universal --python-version 3.11 \
		--no-header --no-annotate $(addprefix --default-index ,$(INDEX)) -o requirements.lock

$(BIN)/uv:
	$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Influence needs Python 3.11 or newer")'
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --disable-pip-version-check 'uv>=0.8'

$(DEMO): pyproject.toml requirements.lock | $(BIN)/uv
	$(INSTALL) --constraints requirements.lock --editable '.[demo]'
	touch $@

$(ENV): pyproject.toml requirements.lock | $(BIN)/uv
	$(INSTALL) --constraints requirements.lock --editable '.[demo,shap,optuna]' --group dev
	touch $@

include $(wildcard mk/*.mk)
