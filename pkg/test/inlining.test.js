import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { inlinable } from "../dist/esm/platform/inlining.js";

const HEADER = [0, 0x61, 0x73, 0x6d, 1, 0, 0, 0];

test("the shipped module keeps its imports and exports when it gains a type", () => {
  const shipped = readFileSync(new URL("../dist/ebbline.wasm", import.meta.url));
  const changed = inlinable(shipped);
  assert.ok(changed.length > shipped.length);
  const [before, after] = [shipped, changed].map((bytes) => new WebAssembly.Module(bytes));
  assert.deepEqual(WebAssembly.Module.imports(after), WebAssembly.Module.imports(before));
  assert.deepEqual(WebAssembly.Module.exports(after), WebAssembly.Module.exports(before));
});

test("a module stays valid when the count or the size of its types needs another byte", () => {
  const functionTypes = (count) => Array.from({ length: count }, () => [0x60, 0, 0]).flat();
  const fullSize = [...HEADER, 1, 127, 42, ...functionTypes(42)];
  const fullCount = [...HEADER, 1, 0xfe, 2, 127, ...functionTypes(127)];
  for (const bytes of [fullSize, fullCount]) {
    const changed = inlinable(Uint8Array.from(bytes));
    assert.equal(changed.length, bytes.length + 3);
    assert.ok(WebAssembly.validate(changed));
  }
});
