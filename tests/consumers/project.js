import { spawnSync } from "node:child_process";
import { cpSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { ROOT, temporaryFolder } from "../../pkg/test/support/places.js";

export const COMPACTED = /compacted 121 messages/;
export const VERSION = JSON.parse(readFileSync(join(ROOT, "package.json"), "utf8")).version;

export const tool = (name) => join(ROOT, "node_modules/.bin", name);

/** Runs a program to a successful end, and gives all that it printed. */
export function run(cwd, program, args, env = {}) {
  const result = spawnSync(program, args, { cwd, encoding: "utf8", env: { ...process.env, ...env } });
  const output = `${result.stdout}${result.stderr}`;
  if (result.status !== 0) throw new Error(`${program} ${args.join(" ")} failed:\n${output}`, { cause: result.error });
  return output;
}

/** A copy of one of the consumer projects, outside the checkout. */
export function project(name) {
  const folder = temporaryFolder();
  cpSync(new URL(name, import.meta.url), folder, { recursive: true });
  return folder;
}

export function npmProject(name, source, env) {
  const folder = project(name);
  cpSync(new URL("conversation.js", import.meta.url), join(folder, "conversation.js"));
  writeFileSync(join(folder, "package.json"), '{"private":true,"type":"module"}');
  run(folder, "npm", ["install", "--no-audit", "--no-fund", source], env);
  return folder;
}

/** The URL of a repository whose one commit is the checkout as it stands, so that uncommitted changes are tested too. */
export function gitUrl() {
  const folder = temporaryFolder();
  const git = (...args) => run(folder, "git", ["-c", "user.name=test", "-c", "user.email=test@example.com", ...args]);
  git("init");
  git(`--work-tree=${ROOT}`, "add", "--all");
  git("commit", "--no-gpg-sign", "--no-verify", "--message", "Snapshot");
  return `git+${pathToFileURL(folder)}`;
}
