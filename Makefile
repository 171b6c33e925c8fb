# Needs only Python 3.15 or newer. Each target first sets up .venv, if its inputs have changed.
NEW_ENOUGH := -c 'import sys; sys.exit(sys.version_info < (3, 15))' 2>/dev/null
# The python3 of macOS is 3.9, and a newer one beside it may go by its full name only.
PYTHON ?= $(shell for name in python3 python3.15 python; \
	do $$name $(NEW_ENOUGH) && echo $$name && break; done)
BIN := .venv/$(if $(filter Windows_NT,$(OS)),Scripts,bin)
UV_FLAGS := --quiet --compile-bytecode --python .venv --constraints requirements.txt

.PHONY: demo run test lint pins

# A .venv whose Python is too old, or is gone, is made anew.
ifneq ($(shell $(BIN)/python $(NEW_ENOUGH) && echo usable),usable)
VENV_FLAGS := --clear
.PHONY: $(BIN)/uv .venv/.installed
endif

demo: .venv/.installed
	$(BIN)/matinee demo $(ARGS)

run: .venv/.installed
	$(BIN)/matinee run

# Tests start many processes, which should neither compile the source nor compete for BLAS threads.
# They often wait for those, so three workers keep two cores busy.
test: .venv/.installed-dev
	$(BIN)/python -m compileall -q bot config core scripts tests/support
	OPENBLAS_NUM_THREADS=1 PYTHONDONTWRITEBYTECODE= $(BIN)/pytest -n 3 --dist worksteal $(ARGS)

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

pins: $(BIN)/uv
	$(BIN)/uv pip compile --quiet --universal --upgrade --no-header --no-annotate \
		pyproject.toml --extra demo --group dev --output-file requirements.txt

$(BIN)/uv:
	@$(or $(PYTHON),false) $(NEW_ENOUGH) || { echo "Matinee needs Python 3.15 or newer." \
		"Install one, or name it: make PYTHON=/path/to/python3" >&2; exit 1; }
	$(PYTHON) -m venv $(VENV_FLAGS) .venv || { rm -rf .venv; exit 1; }
	$(BIN)/python -m pip install --quiet uv

.venv/.installed: pyproject.toml requirements.txt | $(BIN)/uv
	$(BIN)/uv pip install $(UV_FLAGS) -e '.[demo]'
	touch $@

.venv/.installed-dev: .venv/.installed
	$(BIN)/uv pip install $(UV_FLAGS) --group dev
	touch $@
