# Every target installs what it needs into .tools/. `PROFILE=dev` makes quick, unoptimised builds.
# Each part of the project adds its targets to TESTS, LINTS and DISTS in a .mk file beside it.
SHELL := bash
.SHELLFLAGS := -eu -o pipefail -c
.DEFAULT_GOAL := test
.DELETE_ON_ERROR:

PROFILE ?= release
TOOLS := $(CURDIR)/.tools
VENV := $(TOOLS)/venv
PYTHON := $(VENV)/bin/python
export PATH := $(TOOLS)/bin:$(TOOLS)/rust/bin:$(TOOLS)/node/bin:$(PATH)

TESTS := test-rust
LINTS := lint-rust
DISTS :=

include python/python.mk
include $(wildcard bindings/*/*.mk pkg/*.mk examples/*.mk examples/*/*.mk tests/*.mk tests/*/*.mk)

.PHONY: test lint dist clean toolchain rust node postgres chromium $(TESTS) $(LINTS) $(DISTS)

test: $(TESTS)
lint: $(LINTS)
dist: $(DISTS)

toolchain: rust node

rust node postgres chromium:
	@.ci/install $@

test-rust: rust
	cargo test --locked --package ebbline --all-features

lint-rust: rust
	cargo fmt --all --check
	cargo clippy --locked --workspace --all-targets --all-features -- --deny warnings

clean:
	rm -rf .tools target dist node_modules python/ebbline/_native.*.so
