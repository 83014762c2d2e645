import { defineConfig } from "@playwright/test";
import { launchOptions } from "./tests/site.ts";

export default defineConfig({
  testDir: "tests",
  outputDir: "../../target/playwright",
  workers: 1,
  timeout: 180_000,
  expect: { timeout: 60_000 },
  reporter: "list",
  use: { launchOptions, viewport: { width: 1440, height: 1000 } },
});
