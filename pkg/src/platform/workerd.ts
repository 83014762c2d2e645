// Workers may not compile WebAssembly at run time; importing the file gives the compiled module.
import compiled from "../../ebbline.wasm";
import type { Platform } from "./platform.js";

export const platform: Platform = { compile: () => compiled };
