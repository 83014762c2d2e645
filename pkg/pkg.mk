TESTS += test-js
LINTS += lint-js
DISTS += dist-js

NPM_BIN := node_modules/.bin
WASM_PROFILE := $(if $(filter dev,$(PROFILE)),dev,wasm)
WASM_DIR := $(or $(CARGO_TARGET_DIR),target)/wasm32-unknown-unknown/$(WASM_PROFILE:dev=debug)
WASM_BUILT := $(WASM_DIR)/ebbline_wasm.wasm $(WASM_DIR)/ebbline_wasm_replay.wasm
# WASM_READY names the modules after wasm-bindgen and wasm-opt. Each profile has its own, so switching back is free.
WASM_READY := $(WASM_BUILT:.wasm=.ready.wasm)
# A panic's place in the source reaches nobody, takes 6 kB gzipped, and would show the folders of whoever built the module.
# Crates that are built for speed share their generic code only when asked, and the core would link second copies of it.
# Neither option is stable yet, so the build sets RUSTC_BOOTSTRAP.
WASM_RUSTC := -Zlocation-detail=none -Zshare-generics=y
# Code with large stack frames compresses badly, so such functions are not inlined. With a limit of 32, serde's float
# printing is no longer dropped as dead code. Together the two options save about 10 kB gzipped.
WASM_LLVM := -inline-max-stacksize=96 -disable-lsr
# These keep loops as they are written, which saves 3 kB more.
WASM_LLVM += -unroll-threshold=0 -unroll-partial-threshold=0 -unswitch-threshold=0 -replexitval=never
WASM_LLVM += -disable-loop-idiom-all -disable-licm-promotion -licm-max-num-uses-traversed=0
# This merges code that both arms of a branch have.
WASM_LLVM += -enable-gvn-hoist
# The constants lie behind the stack. Within the first megabyte, each of their addresses is a byte shorter.
WASM_LINK := -Clink-arg=-zstack-size=880000
# These options favour the gzipped size. Inlining or merging functions raises it.
WASM_OPT := -Oz --flatten --rereloop -Oz --gufa -Oz --flatten --rereloop -Oz -Oz
WASM_OPT += --skip-pass=merge-similar-functions --skip-pass=local-cse
WASM_OPT += --one-caller-inline-max-function-size 40 --low-memory-unused --zero-filled-memory --strip-debug --strip-producers

# This puts like functions side by side. Doing it a second time saves about 1 kB more, gzipped.
define ORDER_FUNCTIONS
$(NPM_BIN)/wasm-opt --reorder-functions $@ --output $@
cargo run --locked --quiet --profile glue --package ebbline-build --bin order -- $@
$(NPM_BIN)/wasm-opt --reorder-functions-by-name --strip-debug $@ --output $@
endef

.PHONY: js-env js wasm-built

# This target installs the development tools, and the SDKs that the tests use.
# When npm builds the package for an install from git, it has fetched them already, and its own Node.js will do.
js-env: $(if $(npm_lifecycle_event),,node_modules/.package-lock.json)

node_modules/.package-lock.json: package-lock.json | node
	npm ci --prefer-offline --ignore-scripts --no-audit --no-fund

# Cargo knows when the modules are stale, and compiles the core once for both.
# The empty recipe has make look at the files' times again.
$(WASM_BUILT): wasm-built ;
wasm-built: rust
	RUSTC_BOOTSTRAP=1 RUSTFLAGS="$${RUSTFLAGS:-} $(WASM_RUSTC) $(WASM_LLVM:%=-Cllvm-args=%) $(WASM_LINK)" cargo build --locked --quiet --package ebbline-wasm --package ebbline-wasm-replay --target wasm32-unknown-unknown --profile $(WASM_PROFILE)

$(WASM_READY): %.ready.wasm: %.wasm $(wildcard bindings/build/src/*.rs) pkg/pkg.mk | js-env
	cargo run --locked --quiet --profile glue --package ebbline-build --bin glue -- $< $@ $@.ts
ifeq ($(WASM_PROFILE),wasm)
	$(NPM_BIN)/wasm-opt $(WASM_OPT) $@ --output $@
	$(ORDER_FUNCTIONS)
	$(ORDER_FUNCTIONS)
endif

# This target builds the package in pkg/dist. Any file of the repository can then import "ebbline".
js: $(WASM_READY) js-env
	cp $(WASM_DIR)/ebbline_wasm.ready.wasm.ts pkg/src/driver/glue.ts
	cp $(WASM_DIR)/ebbline_wasm_replay.ready.wasm.ts pkg/src/driver/replay-glue.ts
	rm -rf pkg/dist
	$(NPM_BIN)/tsc --project pkg
	$(NPM_BIN)/tsc --project pkg/tsconfig.cjs.json
	echo '{"type":"commonjs"}' >pkg/dist/cjs/package.json
	perl -pi -e 's|"#platform"|"../platform/commonjs.cjs"|; s|"#replay"|"../platform/replay/commonjs.cjs"|' pkg/dist/cjs/driver/*.js
	cp $(WASM_DIR)/ebbline_wasm.ready.wasm pkg/dist/ebbline.wasm
	cp $(WASM_DIR)/ebbline_wasm_replay.ready.wasm pkg/dist/ebbline-replay.wasm

# By default Node leaves one core idle, and this suite is often the last to end.
test-js: js python postgres
	node --expose-gc --test --test-concurrency=$$(getconf _NPROCESSORS_ONLN) 'pkg/test/**/*.test.js'

# The build of the package has already run tsc in strict mode.
lint-js: js
	$(NPM_BIN)/biome ci --error-on-warnings

# npm 10 runs the prepare script even with --ignore-scripts, and it would empty pkg/dist under any test that is running.
# With `true` as its shell, the script does nothing.
dist-js: js
	mkdir -p dist
	npm pack --script-shell=true --silent --pack-destination dist
