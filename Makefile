# `make demo` and `make test` set up their own environment in .venv.
PYTHON ?= $(if $(filter Windows_NT,$(OS)),python,python3)
BIN := .venv/$(if $(filter Windows_NT,$(OS)),Scripts,bin)
TORCH ?= torch==2.13.0

.PHONY: demo test lint

demo: .venv/installed
	$(BIN)/python -m frenet.cli.demo demo

test: .venv/installed-dev
	$(BIN)/python -m pytest -q -n auto

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install -q "$(TORCH)"
	$(BIN)/python -m pip install -q --prefer-binary -e .
	@echo done > $@

.venv/installed-dev: .venv/installed
	$(BIN)/python -m pip install -q --prefer-binary -e ".[dev]"
	@echo done > $@
