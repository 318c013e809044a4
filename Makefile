PYTHON ?= python3
VENV ?= .venv
BIN = $(abspath $(VENV))/bin
DEMO_MODEL = $(abspath $(VENV))/demo.joblib
LOWEST = $(abspath $(VENV))/lowest
# The tests of one file share their servers, so each file goes whole to one process.
PYTEST = $(BIN)/pytest --numprocesses logical --maxprocesses 8 --dist loadfile

.PHONY: demo reference test test-quick test-lowest lint

demo: $(BIN)/python
	$(BIN)/pip install --quiet .
	cd sample_corpus && export SPAMNB_MODEL="$(DEMO_MODEL)" PATH="$(BIN):$$PATH" && set -x && \
	spamnb train ham/ spam/ && spamnb explain --top 3 mail.txt && spamnb classify wanted.txt && spamnb eval

reference: $(BIN)/python
	$(BIN)/pip install --quiet .
	$(BIN)/python scripts/make_reference.py > docs/reference/options.md
	$(BIN)/python scripts/make_junk_button.py > docs/guides/mail-server/junk-button.sieve

test: $(BIN)/python
	$(BIN)/pip install --quiet ".[test]"
	$(PYTEST)

# The tests that need no server and no corpus, without the longest. tests/conftest.py marks them.
test-quick: $(BIN)/python
	$(BIN)/pip install --quiet ".[test]"
	$(PYTEST) -m "not server and not slow"

# The tests again, on the oldest release of each dependency that pyproject.toml allows. Use Python 3.11.
test-lowest: $(BIN)/python
	$(BIN)/pip install --quiet uv
	$(BIN)/uv pip compile --python $(BIN)/python --resolution lowest-direct --no-deps --extra all pyproject.toml > $(LOWEST).txt
	PIP_CONSTRAINT=$(LOWEST).txt $(MAKE) test VENV=$(LOWEST)

lint: $(BIN)/python
	$(BIN)/pip install --quiet ".[lint,all]"
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)
