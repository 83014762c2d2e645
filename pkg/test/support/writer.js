// Usage: node writer.js ROOT FIRST LAST. Plays those steps on a FileStore, and prints each request as it is returned.
import { writeSync } from "node:fs";
import { FileStore } from "ebbline";
import { digest, open, prepare } from "./conversation.js";

const [root, first, last] = process.argv.slice(2);
const session = open({ store: new FileStore(root), id: "s" });
for (let step = Number(first); step <= Number(last); step++) {
  writeSync(1, `${step} ${digest(await prepare(session, step))}\n`);
}
