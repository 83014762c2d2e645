import { defineConfig } from "vite";

export default defineConfig({
  base: "./",
  // The page's content security policy allows no data: URLs.
  build: { outDir: "../../target/playground", emptyOutDir: true, assetsInlineLimit: 0 },
  worker: { format: "es" },
  preview: { host: "127.0.0.1" },
});
