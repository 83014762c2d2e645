// Each of these installs compiles the core. `make test-release` runs them.
import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import { ROOT, temporaryFolder } from "../../pkg/test/support/places.js";
import { COMPACTED, DIST, npmProject, pipProject, REPLAYED, run, VERSION } from "./project.js";

const CRATES = ["ebbline-text", "ebbline-scorer", "ebbline"];
// The wheel's test covers the optimised build, so pip's two builds are unoptimised and share their dependencies.
const QUICK_BUILD = { CARGO_TARGET_DIR: temporaryFolder(), MATURIN_PEP517_ARGS: "--profile dev" };

/** Returns the URL of a repository whose one commit is the checkout as it stands, uncommitted changes included. */
function gitUrl() {
  const folder = temporaryFolder();
  const git = (...args) => run(folder, "git", ["-c", "user.name=test", "-c", "user.email=test@example.com", ...args]);
  git("init");
  git(`--work-tree=${ROOT}`, "add", "--all");
  git("commit", "--no-gpg-sign", "--no-verify", "--message", "Snapshot");
  return `git+${pathToFileURL(folder)}`;
}

test("the crate packages, and builds from its package", () => {
  // In a folder that was used before, Cargo would take the earlier package of a crate with the same version.
  const options = ["--locked", "--allow-dirty", "--target-dir", temporaryFolder()];
  assert.match(
    run(ROOT, "cargo", ["package", ...options, ...CRATES.flatMap((name) => ["--package", name])]),
    /Verifying ebbline v/,
  );
});

test("cargo installs the gateway alone from a git URL", () => {
  const root = temporaryFolder();
  const source = ["ebbline-gateway", "--locked", "--git", gitUrl().replace("git+", "")];
  run(root, "cargo", ["install", ...source, "--debug", "--root", root], QUICK_BUILD);
  assert.match(run(root, join(root, "bin/ebbline"), ["report", "--store", root]), /No call has gone through/);
});

for (const [name, source] of [
  ["the sdist", () => join(DIST, `ebbline-${VERSION}.tar.gz`)],
  ["a git URL", gitUrl],
]) {
  test(`pip installs ${name}`, () => {
    const folder = pipProject([source()], QUICK_BUILD);
    assert.match(run(folder, join(folder, "venv/bin/python"), ["main.py"]), COMPACTED);
  });
}

test("npm installs a git URL", () => {
  // Only dependencies are reused: the clone's own files are newer than any build, so they are compiled afresh.
  const folder = npmProject("node", gitUrl(), {
    CARGO_TARGET_DIR: process.env.CARGO_TARGET_DIR ?? join(ROOT, "target"),
  });
  assert.match(run(folder, process.execPath, ["main.mjs"]), COMPACTED);
  assert.match(run(folder, process.execPath, ["replay.mjs"]), REPLAYED);
});
