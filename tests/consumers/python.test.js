import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { PYTHON, ROOT, temporaryFolder } from "../../pkg/test/support/places.js";
import { COMPACTED, gitUrl, project, run, VERSION } from "./project.js";

const DIST = join(ROOT, "dist");
// The optimised build is the wheel's. The two builds from source are quick ones, and share their dependencies.
const BUILD = { CARGO_TARGET_DIR: temporaryFolder(), MATURIN_PEP517_ARGS: "--profile dev" };

const sources = {
  "the wheel": () => ["--no-index", "--find-links", DIST, "--only-binary", ":all:", `ebbline==${VERSION}`],
  "the sdist": () => [join(DIST, `ebbline-${VERSION}.tar.gz`)],
  "a git URL": () => [gitUrl()],
};

for (const [name, source] of Object.entries(sources)) {
  test(`pip installs ${name}`, () => {
    const folder = project("python");
    const python = join(folder, "venv/bin/python");
    run(folder, PYTHON, ["-m", "venv", "--without-pip", "venv"]);
    run(folder, PYTHON, ["-m", "pip", "--python", python, "install", "--no-cache-dir", ...source()], BUILD);
    assert.match(run(folder, python, ["main.py"]), COMPACTED);
  });
}
