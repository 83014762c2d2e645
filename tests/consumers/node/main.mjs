import { createRequire } from "node:module";
import { EbblineError, FileStore, Session } from "ebbline";
import { checkStore } from "ebbline/testing";
import { converse } from "./conversation.js";

await checkStore(new FileStore("store"));
// An error from the CommonJS build is one of this build's too.
const other = createRequire(import.meta.url)("ebbline");
await new other.Session().prepare({}).catch((error) => {
  if (!(error instanceof EbblineError)) throw error;
});
console.log(await converse(Session));
