TESTS += test-types

.PHONY: types

types: rust
	cargo run --quiet --package ebbline-types

test-types: rust
	cargo test --locked --package ebbline-types
