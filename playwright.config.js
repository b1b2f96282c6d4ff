import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { defineConfig } from '@playwright/test';

/** The one on PATH, or else the one that `npx playwright install chromium` put in place. */
const executablePath = ['chromium', 'chromium-browser', 'google-chrome']
  .flatMap((name) => process.env.PATH.split(delimiter).map((folder) => join(folder, name)))
  .find((path) => existsSync(path));

export default defineConfig({
  testDir: 'test/browser',
  testMatch: '*.e2e.ts',
  globalSetup: './test/browser/demo.ts',
  outputDir: 'dist/browser-failures',
  // The tests share one pipeline, and some of them change its release.
  workers: 1,
  forbidOnly: true,
  reporter: 'list',
  // Bounds against hangs, far above what any test needs: no test asserts speed. On a busy machine
  // the page may wait a minute between two polls.
  timeout: 400_000,
  expect: { timeout: 150_000 },
  use: {
    viewport: { width: 1280, height: 800 },
    screenshot: 'only-on-failure',
    launchOptions: { executablePath },
  },
});
