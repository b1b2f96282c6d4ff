import { AxeBuilder } from '@axe-core/playwright';
import { test as base, expect, type Locator, type Page } from '@playwright/test';
import { Client } from '../../libs/client/client.js';

interface Fixtures {
  /** Of the pipeline that the demo filled. */
  client: Client;
  /** Chromium logs each failed request as an error. A test that causes one adds it here. */
  expectedFailures: RegExp[];
}

/** Every test fails on an error in the browser's console, a dialog, or a request that leaves the gateway. */
export const test = base.extend<Fixtures>({
  baseURL: process.env.CONSOLE_URL,
  async client({ baseURL }, use) {
    const client = new Client(baseURL!);
    await use(client);
    await client.close();
  },
  expectedFailures: [
    async ({ page }, use) => {
      const [faults, expected]: [string[], RegExp[]] = [[], []];
      page.on('console', (message) => {
        if (['error', 'warning'].includes(message.type())) faults.push(message.text());
      });
      page.on('pageerror', (error) => faults.push(error.message));
      page.on('dialog', (dialog) => faults.push(`a dialog: ${dialog.message()}`));
      page.on('request', (request) => {
        const isOwn = new URL(request.url()).origin === new URL(page.url()).origin;
        if (!isOwn && !request.isNavigationRequest()) faults.push(`a request to ${request.url()}`);
      });
      await use(expected);
      expect(faults.filter((fault) => !expected.some((one) => one.test(fault)))).toEqual([]);
    },
    { auto: true },
  ],
});

export const panel = (page: Page, name: string): Locator =>
  page.getByRole('region', { name, exact: true });

export const table = (page: Page, name: string): Locator =>
  page.getByRole('table', { name, exact: true });

export const button = (within: Page | Locator, name: string): Locator =>
  within.getByRole('button', { name, exact: true });

/** The text of each cell of each row, but for the head. */
export const cellsOf = (table: Locator): Promise<string[][]> =>
  table.evaluate(({ tBodies }) =>
    [...tBodies[0].rows].map(({ cells }) => [...cells].map((cell) => cell.textContent.trim())),
  );

/** It takes axe's findings of any weight, the minor ones too. */
export async function expectAccessible(page: Page): Promise<void> {
  await expect(page.getByRole('progressbar')).toHaveCount(0);
  const { violations } = await new AxeBuilder({ page }).setLegacyMode().analyze();
  const faults = violations.flatMap(({ id, nodes }) =>
    nodes.map((node) => `${id}: ${node.html} ${node.failureSummary}`),
  );
  expect(faults).toEqual([]);
}
