# Uses the Python in .python-version if it is installed, and python3 otherwise.
PINNED_PYTHON = python$(shell cat .python-version)
PYTHON ?= $(shell $(PINNED_PYTHON) --version >/dev/null 2>&1 && echo $(PINNED_PYTHON) || echo python3)
VENV ?= .venv
BIN = $(VENV)/bin
INSTALL = $(BIN)/uv pip install --quiet --python $(BIN)/python \
	--constraints constraints.txt --build-constraints constraints.txt

.PHONY: demo test lint extras lock

demo: $(VENV)/installed
	$(BIN)/compile-fix fix examples/wordcount --model none --sandbox host

test: $(VENV)/installed-dev
	$(BIN)/pytest -n auto --dist loadfile $(PYTEST_ARGS)

lint: $(VENV)/installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

# The training tests are skipped without these packages.
extras: $(VENV)/installed-dev
	$(INSTALL) --editable '.[parquet,ray,train]'

# Run after changing a dependency in pyproject.toml. LOCK_ARGS=--upgrade moves every pin to its latest release.
lock: | $(BIN)/uv
	$(BIN)/uv pip compile pyproject.toml --quiet --python $(BIN)/python --universal --python-version $(shell cat .python-version) \
		--all-extras --group dev --no-annotate --custom-compile-command 'make lock' --output-file constraints.txt $(LOCK_ARGS)

# The pinned uv is installed in the virtual environment, so the machine does not need one.
$(BIN)/uv:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 14) or sys.exit("Python 3.14 or newer is required. Select one with PYTHON=path.")'
	$(PYTHON) -m venv --clear $(VENV)
	$(BIN)/pip install --quiet --disable-pip-version-check --constraint constraints.txt uv

$(VENV)/installed: pyproject.toml constraints.txt | $(BIN)/uv
	$(INSTALL) --compile-bytecode --editable .
	$(BIN)/python -m compileall -q bot
	touch $@

$(VENV)/installed-dev: $(VENV)/installed
	$(INSTALL) --group dev
	touch $@
