VENV := .venv
BIN := $(VENV)/bin
PYTHON ?= $(firstword $(shell python3.10 -c 'import sys; print(sys.executable)' 2>/dev/null) \
	$(wildcard $(or $(PYENV_ROOT),$(HOME)/.pyenv)/versions/3.10*/bin/python) \
	$(shell uv python find 3.10 2>/dev/null))
export NO_GCE_CHECK := true

.PHONY: install demo test wheel test-wheel bench lint pins

install: $(VENV)/installed

demo: install
	$(BIN)/implicitce demo

test: install
	$(BIN)/pytest -q --numprocesses 2 --dist loadgroup

# By way of a source archive, so that nothing stale in build/ gets in.
wheel: $(BIN)/uv
	rm -f dist/implicitce-*
	$(BIN)/uv build -q -p $(VENV)

# Outside the checkout. As constraints, the pins leave out all that the wheel does not ask for.
test-wheel: wheel
	set -e; unset PYTHONPATH; place=$$(mktemp -d); trap 'rm -rf "$$place"' EXIT; \
	$(BIN)/uv venv -q -p $(VENV) "$$place/env"; \
	$(BIN)/uv pip install -q -p "$$place/env" -c requirements.txt dist/implicitce-*.whl; \
	cd "$$place"; env/bin/implicitce doctor; env/bin/implicitce demo

# All of docs/performance.md, or some of it: make bench PARTS="ingest bulk"
bench: install
	$(BIN)/python benchmarks/bench.py $(PARTS)

# mypy and the import contract cannot follow the folder mapping, so they read an installed copy.
lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	rm -rf build
	$(BIN)/uv pip install -q -p $(VENV) --no-deps --no-cache --target build/site .
	cd build/site && ../../$(BIN)/mypy --config-file ../../pyproject.toml \
		--cache-dir ../../.mypy_cache -p implicitce
	cd build/site && ../../$(BIN)/mypy --config-file ../../pyproject.toml \
		--cache-dir ../../.mypy_cache ../../examples
	cd build/site && ../../$(BIN)/lint-imports --config ../../pyproject.toml --no-cache

pins: $(BIN)/uv
	$(BIN)/uv pip compile -q -p $(VENV) --extra dev --no-header --no-annotate \
		pyproject.toml -o requirements.txt

$(BIN)/uv:
	@test -n "$(PYTHON)" || { echo "TFX 1.16 needs Python 3.10. Get it with 'uv python install 3.10'" \
		"or 'pyenv install 3.10', or name it: make PYTHON=/path/to/python3.10"; exit 1; }
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install -q --disable-pip-version-check uv

$(VENV)/installed: pyproject.toml requirements.txt | $(BIN)/uv
	$(BIN)/uv pip install -q -p $(VENV) --compile-bytecode -r requirements.txt -e .
	touch $@
