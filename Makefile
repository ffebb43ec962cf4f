PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check

.PHONY: demo install test lint bench simulate faults fuzz contracts lock

demo: install ## Bots play both games, then the record is audited
	@$(BIN)/blackjack demo

install: .venv/runtime ## Put the blackjack command in .venv/bin

test: lint ## Every check and test; ARGS go to pytest
	$(BIN)/pytest $(ARGS)

lint: .venv/test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/bench ## The benchmarks; ARGS name some of them
	$(BIN)/python -m tests.benchmarks $(ARGS)

simulate: .venv/test ## 10,000 seeds of the crash simulator
	$(BIN)/python -m tests.simulator $(ARGS)

faults: .venv/test ## A long run of real faults on a real broker
	$(BIN)/python -m tests.faults $(ARGS)

fuzz: .venv/test ## Mutated commands, snapshots and journals
	$(BIN)/python -m tests.fuzz $(ARGS)

contracts: .venv/runtime ## Make the schemas, AsyncAPI and examples again
	$(BIN)/python contracts/generate.py

LOCK := uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate pyproject.toml
lock: ## Resolve the locked versions again (needs uv)
	$(LOCK) --extra docker --group test --group bench -o tests/benchmarks/requirements.txt
	$(LOCK) --extra docker --group test -c tests/benchmarks/requirements.txt -o tests/requirements.txt
	$(LOCK) --extra docker -c tests/requirements.txt -o deploy/requirements.txt

.venv/runtime: pyproject.toml deploy/requirements.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or later is needed: try make PYTHON=python3.11")'
	@echo "Installing into .venv ..."
	@$(PYTHON) -m venv .venv
	@$(INSTALL) -r deploy/requirements.txt
	@$(INSTALL) --no-deps --editable .
	@touch $@

.venv/test: .venv/runtime tests/requirements.txt
	$(INSTALL) -r tests/requirements.txt
	@touch $@

.venv/bench: .venv/test tests/benchmarks/requirements.txt
	$(INSTALL) -r tests/benchmarks/requirements.txt
	@touch $@
