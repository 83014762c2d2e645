import type { Platform } from "./platform.js";

const response = await fetch(new URL("../../ebbline.wasm", import.meta.url));
if (!response.ok) throw new Error(`Ebbline cannot load ${response.url}: HTTP ${response.status}`);
// Streaming compilation would insist on a MIME type that many static servers do not set.
const compiled = await WebAssembly.compile(await response.arrayBuffer());

export const platform: Platform = { compile: () => compiled };
