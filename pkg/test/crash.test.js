import assert from "node:assert/strict";
import { spawn, spawnSync } from "node:child_process";
import { readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { test } from "node:test";
import { FileStore } from "ebbline";
import { digest, history, open, prepare } from "./support/conversation.js";
import { temporaryFolder } from "./support/places.js";

const WRITER = join(import.meta.dirname, "support/writer.js");
const KILLS = Number(process.env.EBBLINE_KILLS ?? 20);

/** The digests of an unbroken run's requests. A file store's stubs may name its folder, so it runs in the same one. */
async function unbroken(root, last) {
  rmSync(root, { recursive: true });
  const session = open({ store: new FileStore(root), id: "s" });
  const digests = [];
  for (let step = 0; step <= last; step++) digests.push(digest(await prepare(session, step)));
  return digests;
}

test(`a writer that is killed ${KILLS} times loses nothing, and sends what an unbroken one does`, async () => {
  const root = temporaryFolder();
  const digests = [];
  for (let kill = 0; kill < KILLS; kill++) {
    const writer = spawn(process.execPath, [WRITER, root, digests.length, 1e6], {
      stdio: ["ignore", "pipe", "inherit"],
    });
    const first = digests.length;
    for await (const line of createInterface(writer.stdout)) {
      const [step, sent] = line.split(" ");
      digests[step] = sent;
      if (Number(step) === first) setTimeout(() => writer.kill("SIGKILL"), (kill * 7) % 23);
    }
    assert.ok(writer.killed, "the writer stopped by itself");
    const returned = history(digests.length - 1);
    const stored = await open({ store: new FileStore(root), id: "s" }).history();
    assert.deepEqual(stored.slice(0, returned.length), returned);
  }
  assert.deepEqual(digests, await unbroken(root, digests.length - 1));
});

test("a write that the disk cuts short is reported and taken back whole", async () => {
  const root = temporaryFolder();
  const limited = ["-c", 'ulimit -f 20 && exec "$@"', "bash", process.execPath, WRITER, root, "0", "100"];
  const { stdout, stderr } = spawnSync("bash", limited, { encoding: "utf8" });
  assert.match(stderr, /store_failed/);
  assert.match(stderr, /EFBIG/);
  assert.ok(readFileSync(join(root, "s/log.jsonl"), "utf8").endsWith("\n"));
  const steps = stdout.trim().split("\n").length;
  const stored = await open({ store: new FileStore(root), id: "s" }).history();
  // A step that compacts appends twice, so the failed step's messages may be there too.
  assert.deepEqual(stored, history(stored.length > history(steps - 1).length ? steps : steps - 1));
});
