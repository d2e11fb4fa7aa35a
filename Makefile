.DEFAULT_GOAL := help
.PHONY: docs test-docs help fuzz load install servers demo test test-rust test-cluster test-latent test-compose test-console test-k8s test-examples test-install test-newcomer chaos lint width bench bench-console bench-gateway bench-tokens up down constraints

BIN := .venv/bin
INSTALLED := .venv/.installed
CARGO_ARGS := --manifest-path rust_codec/Cargo.toml
RUST := rust_codec/Cargo.lock $(wildcard rust_codec/Cargo.toml rust_codec/*/Cargo.toml rust_codec/*/src/*.rs)

# .tools holds servers from conda-forge, Debian puts nats-server in /usr/sbin, and rustup uses ~/.cargo.
export PATH := $(CURDIR)/.tools/bin:$(PATH):/usr/sbin:$(HOME)/.cargo/bin

help: ## Show this list
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / {printf "  make %-13s %s\n", $$1, $$2}' Makefile

install: $(INSTALLED) ## Create .venv with Folkmoot, its codec and the development tools

$(INSTALLED): pyproject.toml constraints.txt hatch_build.py $(RUST)
	@scripts/create-venv
	$(BIN)/python -m pip install --disable-pip-version-check --quiet --constraint constraints.txt --editable '.[dev]'
	@touch $@

servers: ## Install nats-server and redis-server, if they are missing
	@scripts/install-servers

demo: servers install ## Hold a short debate on the local stack; needs no key
	$(BIN)/folkmoot run examples/demo.yaml "Should a small team start with a monolith or with microservices?"

test: servers install ## Run the Python tests against real NATS and Redis
	$(BIN)/pytest --numprocesses 3 --dist loadgroup

test-docs: servers install ## Run the examples of the README and the docs
	$(BIN)/pytest -m docs tests/docs

docs: install ## Write the manual's reference tables from the models
	$(BIN)/python scripts/reference_tables.py

test-rust: ## Run the codec's Rust tests
	@cargo test $(CARGO_ARGS) --locked --package folkmoot-codec

test-cluster: servers install ## Test on three NATS nodes, killing each in turn
	$(BIN)/pytest -m cluster

test-latent: servers install ## Test `latent`, with torch in an environment of its own (6 GB)
	scripts/create-latent-venv
	PATH="$$PATH:$(CURDIR)/$(BIN)" .tools/latent/bin/python -m pytest -m latent tests/latent

test-compose: install ## Test the compose stack on stand-in images, or with IMAGES=real; needs Docker
	$(BIN)/pytest -m compose

test-console: servers install ## Test the console in Chromium, which it installs if need be
	@scripts/install-chromium
	$(BIN)/pytest -m console tests/console

test-examples: servers install ## Run the worked examples; installs the C client's libraries if need be
	@scripts/install-c-client
	$(BIN)/pytest -m examples tests/examples

test-install: servers install ## Install from a wheel, the source distribution and a git URL, and use each
	$(BIN)/pytest -m install tests/install

test-newcomer: ## Follow the README in a clean Debian container; needs Docker
	tests/newcomer/run

chaos: servers install ## Hold the promises through 1,000 runs under faults; ARGS=--help lists the options
	$(BIN)/python -m tests.chaos $(ARGS)

test-k8s: servers install ## Apply k8s/ to a real API server, which it installs from conda-forge
	@scripts/install-kubernetes
	PATH="$(CURDIR)/.tools/k8s/bin:$$PATH" $(BIN)/pytest -m k8s tests/k8s

fuzz: ## Fuzz the codec for a minute; needs cargo-fuzz
	cd rust_codec && cargo fuzz run --sanitizer none decode -- -max_total_time=60 -malloc_limit_mb=64

lint: install ## Check style, types and import rules, in Python and Rust
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	PYO3_PYTHON="$(CURDIR)/$(BIN)/python" cargo clippy $(CARGO_ARGS) --locked --all-targets -- -D warnings
	cargo fmt $(CARGO_ARGS) --all --check

bench: servers install ## Measure beside the peers; ARGS=--write puts the figures into the docs
	$(BIN)/python -m benchmarks $(ARGS)

bench-tokens: install ## Measure what teams send to their models; ARGS=--help lists the options
	$(BIN)/python -m benchmarks.tokens $(ARGS)

load: servers install ## Put the stack under load: priorities, 10,000 runs at work, 10,000 waiting
	$(BIN)/python -m benchmarks.load

width: servers install ## Time every feature through NATS, Python, the CLI and HTTP; ARGS=--help lists the options
	$(BIN)/python -m benchmarks.width $(ARGS)

bench-console: servers install ## Watch a run of 1,000 steps in Chromium
	@scripts/install-chromium
	$(BIN)/python -m benchmarks.console

bench-gateway: servers install ## Hold 500 event streams open on a run of 1,000 steps
	$(BIN)/python -m benchmarks.gateway

up: ## Start the compose stack, and wait until it is healthy
	scripts/compose up --build --detach --wait
	@echo "Sign in at $$(scripts/compose run --rm -T credentials link)"

down: ## Stop the compose stack, and keep its data
	scripts/compose down

constraints: ## Pin the newest dependencies in constraints.txt
	@scripts/pin-constraints
