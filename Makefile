PYTHON ?= python3
VENV ?= .venv
PACKAGES ?= -e '.[connect,test,lint]'

.PHONY: demo test lint benchmark

demo: $(VENV)/installed
	$(VENV)/bin/recspark demo

test: $(VENV)/installed
	$(VENV)/bin/pytest

lint: $(VENV)/installed
	$(VENV)/bin/ruff check .
	$(VENV)/bin/ruff format --check .
	$(VENV)/bin/mypy
	$(VENV)/bin/lint-imports

benchmark: $(VENV)/installed
	$(MAKE) .venv-sail/installed VENV=.venv-sail PACKAGES="-e '.[sail,test]'"
	$(VENV)/bin/python -m tests.benchmarks.run --sail .venv-sail/bin/recspark $(ARGS)

$(VENV)/installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(VENV)/bin/pip install --quiet $(PACKAGES)
	touch $@
