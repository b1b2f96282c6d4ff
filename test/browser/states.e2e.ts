// What the console shows when there is nothing to show, and when it cannot ask.
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect } from '@playwright/test';
import { startOnpolicy } from '../cli.js';
import { button, expectAccessible, panel, table, test } from './fixtures.js';

test('an empty pipeline shows the first event, its reward, and then that it stopped', async ({
  page,
  expectedFailures,
}) => {
  const data = mkdtempSync(join(tmpdir(), 'onpolicy-browser-'));
  const { url, end } = await startOnpolicy('--data', data);
  try {
    for (const [name, words] of [
      ['checkpoints', 'No checkpoint has been trained yet'],
      ['episodes', 'No episode has closed yet'],
      ['rewards', 'On paper alone'],
      ['scopes', 'scope_adapters: {}'],
      ['overview', 'Send your first event'],
    ]) {
      await page.goto(`${url}/#/${name}`);
      await expect(page.getByText(words!)).toBeVisible();
    }
    await expectAccessible(page);

    const command = await page.getByRole('group', { name: 'Command' }).textContent();
    const [, address, body] = /^curl (\S+) --data-binary '([^']*)'$/.exec(command!)!;
    expect((await fetch(address!, { method: 'POST', body })).status).toBe(202);
    await page.getByText('As a table').click();
    await expect(table(page, 'Metrics')).toContainText('base1+0.750');
    await expect(panel(page, 'Send your first event')).toBeHidden();

    expectedFailures.push(/Failed to load resource/);
    await end('SIGTERM');
    await expect(page.getByText('Disconnected')).toBeVisible();
    await expect(table(page, 'Ledger')).toBeVisible();
    await page.getByRole('link', { name: 'SQL' }).click();
    await button(page, 'Run').click();
    await expect(page.getByRole('alert')).toContainText('The gateway does not answer');
  } finally {
    await end('SIGTERM');
    rmSync(data, { recursive: true, force: true });
  }
});

test('a slow answer shows as loading, and a failed one can be tried again', async ({
  page,
  expectedFailures,
}) => {
  expectedFailures.push(/status of 503/);
  let fail!: () => void;
  const failing = new Promise<void>((resolve) => (fail = resolve));
  await page.route(
    '**/v1/audit',
    async (route) => {
      await failing;
      await route.fulfill({ status: 503, json: { error: { message: 'the warehouse is down' } } });
    },
    { times: 1 },
  );
  await page.goto('#/rewards?policy=default');
  const audit = panel(page, 'Audit');
  await expect(audit.getByRole('progressbar')).toBeVisible();
  fail();
  await expect(audit.getByRole('alert')).toContainText('the warehouse is down');
  await expectAccessible(page);
  await button(audit, 'Try again').click();
  await expect(audit).toContainText('passes');
});

test('a hidden tab asks for nothing', async ({ page }) => {
  const show = (state: string) =>
    page.evaluate(`Object.defineProperty(document, 'visibilityState', { value: '${state}', configurable: true });
      document.dispatchEvent(new Event('visibilitychange', { bubbles: true }))`);
  await page.clock.install();
  await page.goto('#/episodes?policy=default');
  await expect(table(page, 'Episodes')).toBeVisible();
  await show('hidden');
  await page.evaluate(`window.asked = 0;
    window.fetch = new Proxy(fetch, { apply: (...call) => (asked++, Reflect.apply(...call)) }); 0`);
  await page.clock.runFor(120_000);
  expect(await page.evaluate('asked')).toBe(0);
  await show('visible');
  await expect.poll(() => page.evaluate('asked')).toBeGreaterThan(0);
});
