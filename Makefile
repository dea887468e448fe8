PYTHON ?= python3
BIN := .venv/bin

.PHONY: setup demo test gpu lint

setup: .venv/.installed

.venv/.installed: pyproject.toml setup.py constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --disable-pip-version-check -c constraints.txt -e '.[dev]'
	$(BIN)/gdin setup
	touch $@

demo: setup
	$(BIN)/gdin demo

test: setup
	$(BIN)/python -m pytest -q

gpu: setup
	$(BIN)/python -m pytest -q tests/test_gpu.py
	$(BIN)/python -m benchmarks.speed --gpu --encoder google-bert/bert-large-uncased --steps 20

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
