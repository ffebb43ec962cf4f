PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check
# Tests spend much of their time waiting on servers, so it pays to run more of them than there are cores.
WORKERS ?= 4
PARALLEL := -n $(WORKERS) --dist loadfile --no-loadscope-reorder
# The tests start thousands of processes, and each would compile the source again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo up install test test-all test-long test-versions lint bench simulate simulate-gateway faults fuzz generate contracts wheels lock

demo: install ## Bots play both games; the record is audited, signed and looked up
	@$(BIN)/blackjack demo

up: install ## The whole casino, with play money and a table in your browser; ARGS are its flags
	@exec $(BIN)/blackjack up $(ARGS)

install: .venv/runtime ## Put the blackjack command in .venv/bin

test: lint ## The linters and the quick tests, with rounds on a real broker; ARGS go to pytest
	$(BIN)/pytest $(PARALLEL) -m "not long" $(ARGS)

test-all: test test-versions test-long ## Every test

test-long: .venv/test ## Clusters, storms, browsers and terminals
	$(BIN)/pytest $(PARALLEL) -m long $(ARGS)

# Every command, both transports, the wallet, the followers, their stores, TLS and each codec: all that a library could break.
ACROSS_VERSIONS := tests/audit/test_golden_record.py tests/audit/test_every_field.py tests/ops/test_doctor.py \
  tests/contracts/client/test_guide.py tests/contracts/test_tls.py tests/serve/runtime/test_pipe.py tests/embedded tests/common \
  tests/contracts/test_later_releases.py tests/record/test_lines.py tests/ops/test_keys.py \
  tests/serve/test_careless_clients.py tests/serve/test_http.py tests/serve/test_play.py \
  tests/serve/test_backlogs.py::test_one_batch_past_the_limit_is_refused_undecoded \
  tests/record/test_sources.py tests/notary/test_guide.py tests/api/test_rounds.py \
  tests/api/test_database.py::test_the_wal_stays_bounded_while_some_reader_always_uses_it \
  tests/gateway/test_play.py::test_a_double_click_bets_once \
  tests/gateway/test_play.py::test_changed_rules_reach_a_table_once_and_leave_an_operators_own \
  tests/gateway/test_sessions.py::test_a_bad_request_names_its_field_and_moves_no_money \
  tests/gateway/test_sessions.py::test_ending_sessions_ends_their_streams_at_every_replica \
  tests/archive/test_writing.py::test_the_commands_write_and_read_one \
  tests/record/follower/test_following.py::test_it_follows_what_commits_and_says_how_it_fares
NEWEST_PYTHON ?= 3.15

test-versions: .venv/test ## The lowest library versions allowed, then the newest with the newest Python
	$(call test-in,lowest,$(BIN)/python,lowest-direct)
	$(call test-in,newest,$(NEWEST_PYTHON),highest)

define test-in
$(BIN)/uv venv --quiet --clear --python $(2) .venv/$(1)
$(BIN)/uv pip install --quiet --python .venv/$(1) --resolution $(3) --editable .
$(BIN)/uv pip install --quiet --python .venv/$(1) pytest pytest-asyncio pytest-timeout pytest-xdist rfc8785 httpx
.venv/$(1)/bin/pytest $(PARALLEL) $(ACROSS_VERSIONS)
endef

lint: .venv/test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/bench ## The five figures of docs/performance.md; ARGS=--help lists the other benchmarks
	$(BIN)/python -m tests.benchmarks $(ARGS)

simulate: .venv/test ## 10,000 seeds of the crash simulator
	$(BIN)/python -m tests.simulator $(ARGS)

simulate-gateway: .venv/test ## 2,000 seeds of two gateways, a faulty wallet and a dishonest player
	$(BIN)/python -m tests.gateway.simulator $(ARGS)

faults: .venv/test ## A long run of real faults on three real brokers
	$(BIN)/python -m tests.faults $(ARGS)

fuzz: .venv/test ## Mutated commands, snapshots and journals
	$(BIN)/python -m tests.fuzz $(ARGS)

generate: .venv/runtime ## Make the schemas, the engine's event types and the manual's tables again
	$(BIN)/python -m tests.generate.contracts
	$(BIN)/python -m tests.generate.manual

contracts: generate

wheels: .venv/test ## dist/: the whole service, and the client alone
	$(BIN)/python -m build --no-isolation --wheel --outdir dist .
	$(BIN)/python -m build --no-isolation --wheel --outdir dist contracts

LOCK := $(BIN)/uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate pyproject.toml
lock: .venv/test ## Resolve the locked versions again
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
