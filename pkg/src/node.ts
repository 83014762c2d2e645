export * from "./index.js";
export { FileStore } from "./stores/file.js";
