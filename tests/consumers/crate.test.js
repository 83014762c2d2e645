import assert from "node:assert/strict";
import { test } from "node:test";
import { ROOT } from "../../pkg/test/support/places.js";
import { run } from "./project.js";

test("the crate packages, and builds from its package", () => {
  assert.match(
    run(ROOT, "cargo", ["package", "--locked", "--allow-dirty", "--package", "ebbline"]),
    /Verifying ebbline/,
  );
});

test("the crate's docs build with no warning", () => {
  const args = ["doc", "--locked", "--no-deps", "--package", "ebbline"];
  assert.match(run(ROOT, "cargo", args, { RUSTDOCFLAGS: "--deny warnings" }), /Generated .*index\.html/);
});
