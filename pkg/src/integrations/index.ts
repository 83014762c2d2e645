export { SessionPool } from "./shared/pool.js";
