import react from "@vitejs/plugin-react";
import { defineConfig } from "vitest/config";

export default defineConfig({
  plugins: [react()],
  build: {
    // The first versions with light-dark(), on which the themes rest.
    target: ["chrome123", "firefox124", "safari17.5"],
    // The content security policy allows no data: URLs.
    assetsInlineLimit: 0,
    modulePreload: { polyfill: false },
    chunkSizeWarningLimit: 640,
    license: { fileName: "licenses.txt" },
  },
  test: { include: ["src/**/*.test.ts"], isolate: false, testTimeout: 60_000 },
});
