# Every target installs what it needs into .tools/. `PROFILE=dev` makes quick, unoptimised builds.
# Each part of the project adds its targets to TESTS, LINTS and DISTS in a .mk file beside it.
# Targets may run side by side, as they do in .ci/run, so each must name all that it needs as a prerequisite.
SHELL := bash
.SHELLFLAGS := -eu -o pipefail -c
.DEFAULT_GOAL := test
.DELETE_ON_ERROR:

PROFILE ?= release
TOOLS := $(CURDIR)/.tools
VENV := $(TOOLS)/venv
PYTHON := $(VENV)/bin/python
export PATH := $(TOOLS)/bin:$(TOOLS)/rust/bin:$(TOOLS)/node/bin:$(PATH)

# Cargo would find make's job server named in these variables, and warn that it cannot reach it.
unexport MAKEFLAGS MFLAGS

# Under `make test`, the builds that share the wheel's folder or its staging place wait for it.
AFTER_THE_WHEEL := $(if $(filter test,$(or $(MAKECMDGOALS),test)),dist-wheel)

TESTS := test-rust
LINTS := lint-rust
DISTS :=
INSTALLS := rust node node20 postgres chromium actionlint

include python/python.mk
include $(wildcard bindings/*/*.mk pkg/*.mk examples/*.mk examples/*/*.mk tests/*.mk tests/*/*.mk tools/*/*.mk)

.PHONY: test test-core test-units lint dist clean toolchain $(INSTALLS) $(TESTS) $(LINTS) $(DISTS)

# The longest suites come first, behind the two packages that they wait for.
test: python js test-python test-js $(TESTS)
lint: $(LINTS)
dist: $(DISTS)

toolchain: rust node

$(INSTALLS):
	@.ci/install $@

test-rust: test-core test-units

# Naming the Python binding, which has no tests, makes Cargo choose the features that the wheel has. In CI the two then
# share one build of the core.
CORE_TESTS := --locked --profile ci --package ebbline --package ebbline-python --test core

test-core: rust $(AFTER_THE_WHEEL)
	cargo test $(CORE_TESTS)

# These need the core with all its features, and take a second to run, so that build is not optimised.
# The test of ebbline-types fails if the generated types are stale.
UNITS := --locked --profile dev --all-features --package ebbline --package ebbline-scorer --package ebbline-text --package ebbline-types

test-units: rust
	cargo test $(UNITS) --lib --bins
	cargo test $(UNITS) --doc

lint-rust: rust $(AFTER_THE_WHEEL)
	cargo fmt --all --check
	cargo clippy --locked --profile ci --workspace --all-targets --all-features -- --deny warnings
	RUSTDOCFLAGS="--deny warnings" cargo doc --locked --no-deps --all-features --package ebbline --package ebbline-scorer --package ebbline-text

clean:
	rm -rf .tools target dist node_modules python/ebbline/_native.*.so
