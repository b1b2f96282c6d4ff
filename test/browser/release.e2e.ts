// An operator's acts, in order. They change the release, so this file runs after those that read it.
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { expect, type Page } from '@playwright/test';
import { policyStatus } from '../../load-tests/demo/cycles.js';
import { button, cellsOf, expectAccessible, panel, table, test } from './fixtures.js';

test.describe.configure({ mode: 'serial' });

const states = async (page: Page) =>
  (await cellsOf(table(page, 'Lineage'))).map(
    ([name, state, , parent]) => `${name} ${state} ${parent}`,
  );

test('a checkpoint has its lineage, diagnostics, verdicts and canary', async ({ page, client }) => {
  await page.goto('#/checkpoints');
  await expect
    .poll(() => states(page))
    .toEqual([
      'tab-0003 candidate tab-0002',
      'tab-0002 live tab-0001',
      'tab-0001 ancestor base',
      'base ancestor –',
    ]);
  await expect(panel(page, 'tab-0003')).toContainText(
    /Batchtab-batch-0003.*KL[\d.]+Entropy[\d.]+.*Loss/,
  );
  expect((await cellsOf(table(page, 'Verdicts'))).map((row) => row.slice(0, 2).join(' '))).toEqual(
    expect.arrayContaining(['kl pass', 'probe pass', 'gate pass']),
  );

  await expect(panel(page, 'The release of tab')).toContainText(
    'tab-0003 serves 50% of users beside tab-0002',
  );
  const [users] = await client.rows<{ units: string }>(
    `SELECT concat(uniqExactIf(user_id, arm = 'canary'), ' / ', uniqExactIf(user_id, arm = 'live')) AS units
     FROM episodes WHERE episode_id LIKE 'late-2-%'`,
  );
  await expect(
    table(page, 'Canary').getByRole('row', { name: /^reward .* incumbent/ }),
  ).toContainText(users!.units);
});

test('a form on another site changes nothing, and its link runs no query', async ({
  page,
  client,
  baseURL,
  expectedFailures,
}) => {
  // As plain text, this form's one field is the JSON of a request.
  const site = createServer((_request, response) => {
    response.setHeader('content-type', 'text/html');
    response.end(`<form method="post" enctype="text/plain" action="${baseURL}/v1/policies/tab/requests">
      <input name='{"action":"pause","reason":"' value='"}'><button>Send</button></form>
      <a href="${baseURL}/sql?query=SELECT+1">Ask</a>`);
  }).listen(0, '127.0.0.1');
  await once(site, 'listening');
  expectedFailures.push(/status of 40[34]/);
  await page.goto(`http://127.0.0.1:${(site.address() as AddressInfo).port}`);
  await button(page, 'Send').click();
  await expect(page.getByText('no route takes a form')).toBeVisible();
  await page.goBack();
  await page.getByRole('link', { name: 'Ask' }).click();
  await expect(page.getByText('cannot run a query')).toBeVisible();
  site.close();
  expect(await policyStatus(client, 'tab')).toMatchObject({ holds: [] });
});

test('a pause is confirmed by keyboard, and raises an alert', async ({ page, client }) => {
  await page.goto('#/checkpoints?policy=tab');
  const dialog = page.getByRole('dialog', { name: 'Pause tab?' });
  await button(page, 'Pause').press('Enter');
  await expect(dialog.getByLabel('Reason')).toBeFocused();
  await page.keyboard.press('Escape');
  await expect(button(page, 'Pause')).toBeFocused();
  expect(await policyStatus(client, 'tab')).toMatchObject({ holds: [] });

  await page.keyboard.press('Enter');
  await expect(dialog.getByLabel('Reason')).toBeFocused();
  await page.keyboard.type('<i>a drill</i>');
  await page.keyboard.press('Enter');
  await expect(page.getByText('Paused tab.')).toBeVisible();
  await page.getByRole('link', { name: 'Overview' }).click();
  await expect(panel(page, 'Alerts')).toContainText(
    'The training of tab is paused: <i>a drill</i>',
  );
});

test('a promotion is confirmed', async ({ page, client }) => {
  await page.goto('#/checkpoints?policy=tab');
  await button(page, 'Promote').click();
  const dialog = page.getByRole('dialog', { name: 'Promote tab-0003?' });
  await expect(dialog).toContainText('tab-0003 will serve in place of tab-0002');
  await button(dialog, 'Promote').click();
  await expect(page.getByText('Promoted tab-0003; tab serves it')).toBeVisible();
  expect(await policyStatus(client, 'tab')).toMatchObject({ live: 'tab-0003' });
});

test('a rollback says what goes with it, and users then get the parent', async ({
  page,
  client,
}) => {
  await page.goto('#/checkpoints?policy=tab');
  await table(page, 'Lineage').getByRole('link', { name: 'tab-0002' }).click();
  await button(panel(page, 'tab-0002'), 'Roll back').click();
  const dialog = page.getByRole('dialog', { name: 'Roll back tab-0002?' });
  await expect(dialog).toContainText('and tab-0003 with it. tab will serve tab-0001.');
  await expectAccessible(page);
  await dialog.getByLabel('Reason').fill('it suggests secrets');
  await button(dialog, 'Roll back').click();

  await expect(
    page.getByText('Rolled back tab-0002, and dropped tab-0003; tab serves tab-0001'),
  ).toBeVisible();
  await expect
    .poll(() => states(page))
    .toEqual([
      'tab-0003 dropped tab-0002',
      'tab-0002 rolled back tab-0001',
      'tab-0001 live base',
      'base ancestor –',
    ]);
  await expect(panel(page, 'tab-0002')).toContainText('it suggests secrets');
  await expect(button(page, 'Roll back')).toHaveCount(0);
  const served = await Promise.all(
    [0, 1, 2, 3, 4, 5].map((user) =>
      client.complete(
        { model: 'tab', prompt: 'def', max_tokens: 1 },
        { user: `late-${user}`, episode: `after-${user}` },
      ),
    ),
  );
  expect(new Set(['base', ...served.map(({ checkpoint }) => checkpoint)])).toEqual(
    new Set(['base', 'tab-0001']),
  );
});

test('an act that another operator overtook is refused, and goes no further back', async ({
  page,
  client,
  expectedFailures,
}) => {
  await page.goto('#/checkpoints?policy=tab');
  await button(panel(page, 'tab-0001'), 'Roll back').click();
  await client.operate('tab', { action: 'rollback', reason: 'first' });
  expectedFailures.push(/status of 409/);
  await button(page.getByRole('dialog'), 'Roll back').click();
  await expect(page.getByRole('dialog').getByRole('alert')).toContainText('rolled back already');
  await button(page, 'Cancel').click();

  await button(page, 'Resume').click();
  await button(page.getByRole('dialog'), 'Resume').click();
  await expect(page.getByText('Resumed tab.')).toBeVisible();
  expect(await policyStatus(client, 'tab')).toMatchObject({ live: 'base', holds: [] });
});
