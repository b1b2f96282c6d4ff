// These give `default` its scopes, so this file runs after those that count its episodes.
import { expect, type Page } from '@playwright/test';
import { Client } from '../../libs/client/client.js';
import type { EventInput } from '../../libs/events/input.js';
import { seededRandom } from '../../libs/model/random.js';
import { scopePolicyName } from '../../libs/scopes/names.js';
import type { ScopeAdapters } from '../../libs/scopes/overview.js';
import { onpolicy } from '../cli.js';
import { completion, inference, signal } from '../events.js';
import { quoting } from '../raters.js';
import { button, cellsOf, expectAccessible, panel, table, test } from './fixtures.js';

test.describe.configure({ mode: 'serial' });

const SHOP = 'acme/<img src=x onerror=alert(1)>&a=#b?%zz';
const BANK = 'acme/bank';
const OWN = scopePolicyName('default', SHOP);
const LOGGER = 'Write `logger.info` instead of `console.log`.';
const LINK = `#/scopes?${new URLSearchParams({ policy: 'default', scope: SHOP }).toString()}`;

/** The shop's simulated users accept single quotes, and the bank's double ones. */
function verdicts(scope: string, name: string): EventInput[] {
  const random = seededRandom(name);
  return Array.from({ length: 40 }, (_, at) =>
    completion(`${name}-${at}`, (at % 2 === 0) === (scope === SHOP) ? 'accepted' : 'rejected', {
      ...{ policy: 'default', scope, user_id: `${name}-user-${at % 3}` },
      completion_text: quoting(at % 2 === 0, random),
    }),
  ).flat();
}

function correction(episode: string): EventInput[] {
  const before = `import { load } from './store';\n`;
  const after = `${before}const item = load(key, \`${episode}\`);\nconsole.log('loaded', item.id, key);\n`;
  const current = after.replace('console.log', 'logger.info').replace('const', 'let');
  return [
    inference(episode, { scope: SHOP, user_id: 'shop-user-0' }),
    signal('edit', episode, { path: 'cart.ts' }),
    signal('edit_check', episode, { edit_id: `${episode}-edit`, before, after, current }),
    signal('close', episode),
  ];
}

test.beforeAll(async () => {
  const client = new Client(process.env.CONSOLE_URL!);
  const receipt = await client.send([
    // An earlier test leaves it open, which would hold up the conventions.
    signal('close', 'hinted'),
    ...[1, 2, 3, 4, 5, 6].flatMap((n) => correction(`fix-${n}`)),
    ...verdicts(SHOP, 'shop'),
    ...verdicts(BANK, 'bank'),
  ]);
  expect(receipt.rejected).toEqual([]);
  await expect.poll(async () => (await client.taste())[0]!.scopes).toHaveLength(2);
  await expect.poll(async () => (await client.conventions())[0]?.conventions.length).toBe(2);
  await expect.poll(async () => (await client.scopeAdapters('default')).scopes).toHaveLength(1);
  await client.send(completion('founded', 'accepted', { policy: OWN, scope: SHOP }));
  await client.settle();
  await client.close();
});

/**
 * An adapter that serves takes training, so this one route is answered by the test: the shop's real
 * entry is given a checkpoint and a gain, and is copied for 198 more scopes.
 */
async function pretendAdapters(page: Page, client: Client): Promise<void> {
  const real = await client.scopeAdapters('default');
  const scopes = Array.from({ length: 199 }, (_, at) => {
    const scope = at === 0 ? SHOP : `team-${at}`;
    const policy = scopePolicyName('default', scope);
    const change = 0.25 - at / 1000;
    const gain = {
      ...{ metric: 'reward', against: 'holdback', value: 0.25 + change, control: 0.25 },
      ...{ units: 400, control_units: 100, change, low: change - 0.1, high: change + 0.1 },
      ...{ relative_change: null, relative_low: null, relative_high: null },
      ...{ limit: null, finding: 'unchecked' },
    };
    const live = `${policy}-0001`;
    return { ...real.scopes[0]!, policy, scope, live, lineage: [live], batches: 1, gain };
  });
  const json: ScopeAdapters = { ...real, scopes };
  await page.route('**/scope-adapters', (route) => route.fulfill({ json }));
}

async function expectFitting(page: Page): Promise<void> {
  for (const [colorScheme, width] of [
    ['dark', 360],
    ['light', 1280],
  ] as const) {
    await page.emulateMedia({ colorScheme });
    await page.setViewportSize({ width, height: 800 });
    await expect(page.locator('html')).toHaveAttribute('data-mantine-color-scheme', colorScheme);
    await expect.poll(() => page.evaluate('document.documentElement.scrollWidth')).toBe(width);
    await expectAccessible(page);
  }
}

test('scopes: `status` has a row for each, and one for their policies', async ({ baseURL }) => {
  const { stdout } = await onpolicy('status', '--url', baseURL!);
  expect(stdout).toMatch(
    /^acme\/<img src=x onerror=alert\(1… +default +2 +- +\d+ .* not serving +-$/m,
  );
  expect(stdout).toMatch(/^acme\/bank +default +0 +- +40 +[\d.]+ +[\d.]+ +- +-$/m);
  expect(stdout).toMatch(/^default@\* /m);
});

test('scopes: a convention is pinned, unpinned and deleted, once confirmed', async ({
  page,
  client,
}) => {
  const stored = async () =>
    (await client.conventions({ deleted: true }))[0]!.conventions.find(
      ({ text }) => text === LOGGER,
    );
  await page.goto('#/scopes');
  await table(page, 'Scopes').getByRole('link', { name: SHOP }).press('Enter');
  await expect(page.getByRole('main')).toBeFocused();
  await page.reload();
  await expect(page.getByRole('heading', { level: 1 })).toHaveText(`Scope ${SHOP}`);
  const row = table(page, 'Its conventions').getByRole('row', { name: /logger\.info/ });
  await expect(row).toContainText('active–0 / 0Corrected in 6 of 6 episodes, by 1 user');
  const { auc, pooled_auc, labels } = (await client.taste({ scope: SHOP }))[0]!.scopes[0]!;
  await expect(panel(page, 'Reward model')).toContainText(
    new RegExp(
      `AUC${auc!.toFixed(3)}Pooled AUC${pooled_auc!.toFixed(3)}.*Labels${labels}.*Raters3`,
    ),
  );
  await expect(panel(page, 'Adapter')).toContainText('not serving');
  await expect(page.locator('main img')).toHaveCount(0);

  const dialog = page.getByRole('dialog');
  await button(row, `Pin: ${LOGGER}`).press('Enter');
  await expect(dialog.getByLabel('Reason')).toBeFocused();
  await page.keyboard.press('Escape');
  await expect(button(row, `Pin: ${LOGGER}`)).toBeFocused();
  expect(await stored()).toMatchObject({ status: 'active' });
  for (const [verb, status] of [
    ['Pin', 'pinned'],
    ['Unpin', 'active'],
    ['Delete', 'deleted'],
  ] as const) {
    await button(row, `${verb}: ${LOGGER}`).press('Enter');
    await dialog.getByLabel('Reason').fill(`<i>${verb}</i>`);
    await page.keyboard.press('Enter');
    await expect(page.getByText(`Now ${status}: ${LOGGER}`)).toBeVisible();
    expect(await stored()).toMatchObject({ status, mark_reason: `<i>${verb}</i>` });
  }
  await page.getByText('1 deleted').click();
  await expect(table(page, 'Deleted conventions')).toContainText('<i>Delete</i>');
  await expect(row).toHaveCount(0);
});

test("scopes: the other pages take a scope's policy", async ({ page }) => {
  await page.goto('#/overview');
  await table(page, 'Ledger').getByRole('link', { name: 'default@*' }).click();
  await expect(page.getByText('1 scope.')).toBeVisible();
  await page.getByRole('link', { name: SHOP }).click();
  await page.getByRole('link', { name: 'Its checkpoints' }).click();
  await expect(page.getByLabel('Policy', { exact: true })).toHaveValue(OWN);
  await expect(table(page, 'Lineage')).toContainText('baselive');
  await expect(panel(page, 'Gain over the holdback')).toContainText('It needs a promoted');
  await expectFitting(page);
  await button(page, 'Pause').click();
  await button(page.getByRole('dialog'), 'Pause').click();
  await expect(button(page, 'Resume')).toBeVisible();
  await page.getByRole('link', { name: 'Rewards', exact: true }).click();
  await expect(panel(page, 'Audit')).toContainText('passes');
  await page.getByRole('link', { name: 'Episodes', exact: true }).click();
  await expect(table(page, 'Episodes').getByRole('link').first()).toHaveText('founded');
});

test('scopes: 200 are paged, sorted and searched, after a failure', async ({
  page,
  client,
  expectedFailures,
}) => {
  const names = async () => (await cellsOf(table(page, 'Scopes'))).map(([name]) => name);
  await pretendAdapters(page, client);
  expectedFailures.push(/status of 503/);
  const down = { status: 503, json: { error: { message: 'the warehouse is down' } } };
  await page.route('**/v1/taste', (route) => route.fulfill(down), { times: 1 });
  await page.goto('#/scopes');
  await expect(page.getByRole('alert')).toContainText('the warehouse is down');
  await button(page, 'Try again').click();
  await expect(page.getByText('200 scopes, page 1 of 8.')).toBeVisible();
  await expectFitting(page);

  await button(page, 'Adapter’s gain').press('Enter');
  await expect(page.locator('[aria-sort=descending]')).toBeVisible();
  await page.keyboard.press('Enter');
  await expect.poll(async () => (await names())[0]).toBe('team-198');
  await button(page, 'Next').click();
  await expect.poll(async () => (await names())[0]).toBe('team-173');
  await page.getByLabel('Scope or policy').fill('ACME');
  await page.keyboard.press('Enter');
  await expect.poll(names).toEqual([SHOP, BANK]);

  await page.goto(LINK);
  await expect(panel(page, 'Adapter')).toContainText('shared checkpoint: +0.250 [+0.150, +0.350]');
  await expectFitting(page);
  await page.goto('#/scopes?scope=nobody');
  await expect(page.getByText('Nothing has been learned for this scope.')).toBeVisible();
});
