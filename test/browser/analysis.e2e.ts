// What the pages show, against what plain queries of the views give.
import { readFileSync } from 'node:fs';
import { expect } from '@playwright/test';
import { parse } from 'csv-parse/sync';
import { button, cellsOf, panel, table, test } from './fixtures.js';
import { HOSTILE } from './hostile.js';

test('the overview has the cycle, the ledger, the lag and each mean with its interval', async ({
  page,
  client,
}) => {
  await page.goto('');
  await expect(panel(page, 'tab')).toContainText('Livetab-0002Candidatetab-0003');
  await expect(panel(page, 'tab').locator('[aria-current=step]')).toHaveText('Canary');
  await expect(panel(page, 'Lag')).toContainText(/Scorer\d+Rewarder\d+Warehouse\d+/);

  const [counts] = await client.rows<Record<string, number>>(
    `SELECT 0, countIf(status = 'ready'), countIf(status = 'trained'), countIf(status = 'excluded'), count()
     FROM episodes WHERE policy = 'tab'`,
  );
  expect(await cellsOf(table(page, 'Ledger'))).toEqual([
    ['tab', ...Object.values(counts!).map((count) => count.toLocaleString('en'))],
    ['default', '0', '0', '0', '1', '1'],
  ]);

  const [base] = await client.rows<{ mean: number; margin: number }>(
    `SELECT avg(reward) AS mean, 1.96 * stddevSamp(reward) / sqrt(count()) AS margin
     FROM episodes WHERE policy = 'tab' AND checkpoint = 'base'`,
  );
  await page.getByText('As a table').click();
  await expect(table(page, 'Metrics').locator('th')).toHaveText([
    'Checkpoint',
    'Episodes',
    'Reward',
    'Accept rate',
    'Latency',
  ]);
  const shown = (await cellsOf(table(page, 'Metrics')))[0]![2]!;
  const { mean, margin } = base!;
  expect(shown.match(/[-+][\d.]+/g)!.map(Number)).toEqual(
    [mean, mean - margin, mean + margin].map((value) => expect.closeTo(value, 2.9)),
  );

  const chart = page.getByRole('application', { name: 'Reward by checkpoint' });
  const varied = await client.rows(
    `SELECT checkpoint FROM episodes WHERE policy = 'tab'
     GROUP BY checkpoint HAVING min(reward) < max(reward)`,
  );
  await expect(chart.locator('.recharts-errorBar')).toHaveCount(varied.length);
  await chart.focus();
  await expect(panel(page, 'By checkpoint').getByRole('status')).toContainText(`base${shown}`);
});

test('episodes are filtered, sorted and paged, and the link keeps all that', async ({
  page,
  client,
}) => {
  const rewards = async () => (await cellsOf(table(page, 'Episodes'))).map((row) => Number(row[1]));
  const sorted = async (order: string, count: number) => {
    const rows = await client.rows<{ reward: number }>(
      `SELECT reward FROM episodes WHERE policy = 'tab' AND checkpoint = 'base' AND status = 'trained'
       ORDER BY reward ${order} LIMIT ${count}`,
    );
    return rows.map(({ reward }) => reward);
  };
  await page.goto('#/episodes');
  await page.getByLabel('Policy').selectOption('tab');
  await page.getByLabel('Status').selectOption('trained');
  await page.getByLabel('Checkpoint').fill('base');
  await page.keyboard.press('Enter');
  await expect(page).toHaveURL(/checkpoint=base/);
  await button(page, 'Reward').press('Enter');
  await expect.poll(rewards).toEqual(await sorted('DESC', 50));
  await page.keyboard.press('Enter');
  await expect.poll(rewards).toEqual(await sorted('ASC', 50));
  await button(page, 'Show more').click();
  await page.reload();
  await expect.poll(rewards).toEqual(await sorted('ASC', 100));
  await expect(page.getByLabel('Checkpoint')).toHaveValue('base');

  const list = page.url();
  await table(page, 'Episodes').getByRole('link').first().click();
  await expect(panel(page, 'Fate')).toContainText(/which trained the checkpoint tab-000\d/);
  await expect(page.getByRole('group', { name: 'Prompt' })).not.toBeEmpty();
  await page.getByRole('link', { name: 'Back to the list' }).click();
  await expect(page).toHaveURL(list);

  await page.getByLabel('User').fill('nobody');
  await button(page, 'Filter').click();
  await expect(page.getByText('No closed episode matches')).toBeVisible();
});

test("an episode shows its terms, and its user's text as text", async ({ page }) => {
  await page.goto('#/episodes');
  await page.getByLabel('User').fill(HOSTILE.user);
  await page.getByLabel('Checkpoint').fill(HOSTILE.checkpoint);
  await page.getByLabel('Conversation').fill(HOSTILE.conversation);
  await button(page, 'Filter').click();
  await expect(page.getByText('All 1.')).toBeVisible();
  await page.getByRole('link', { name: HOSTILE.episode }).click();
  await page.reload();

  await expect(page.getByRole('heading', { level: 1 })).toHaveText(`Episode ${HOSTILE.episode}`);
  await expect(panel(page, 'Reward')).toContainText('Reward-0.250');
  expect(await cellsOf(table(page, 'Terms'))).toEqual([
    ['declined_tool_calls', '-0.25', '1', '-0.250'],
    ['dissatisfied', '-0.5', '1', '-0.500'],
    ['edit_persistence', '1', '0.5', '+0.500'],
    ['invalid_tool_calls', '-0.25', '0', '+0.000'],
  ]);
  const text = (name: string) => page.getByRole('group', { name, exact: true }).textContent();
  expect(await text('Prompt')).toBe([...HOSTILE.prompt].slice(-20_000).join(''));
  expect(await text('Completion')).toBe(HOSTILE.completion);
  await page
    .getByRole('listitem')
    .filter({ hasText: 'Follow up' })
    .locator('summary')
    .press('Enter');
  expect(await text('Text')).toBe(HOSTILE.followUp);
  await expect(page.locator('main').locator('img, script, iframe, b')).toHaveCount(0);
});

test('an open episode shows the hint that it is due, as text', async ({ page, client }) => {
  const ids = { conversation_id: 'hinted', episode_id: 'hinted' };
  await client.send([
    { type: 'inference', id: 'step', ...ids, checkpoint: 'base' },
    { type: 'feedback', id: 'note', ...ids, name: 'review', value: 0, text: HOSTILE.followUp },
  ]);
  await client.settle();
  await page.goto('#/episodes?episode=hinted');
  await expect(panel(page, 'Hints')).toContainText('For the step step, from feedback');
  const hint = page.getByRole('group', { name: 'The hint for step' });
  expect(await hint.textContent()).toBe(HOSTILE.followUp);
});

test('a what-if rescore says what would change, and stores nothing', async ({
  page,
  client,
  expectedFailures,
}) => {
  await page.goto('#/rewards');
  await expect(panel(page, 'Audit')).toContainText('passes');
  expect(await cellsOf(table(page, 'Terms'))).toEqual([
    ['accepted', '+0.750', '0', '–'],
    ['rejected', '-0.250', '0', '–'],
  ]);
  const editor = page.getByRole('textbox', { name: 'Definition in YAML' });
  const rescore = async (definition: string) => {
    await editor.fill(definition);
    await editor.press('Control+Enter');
  };
  await page.getByLabel('Episodes to rescore').selectOption('50000');
  await rescore('{ preset: tab, terms: { accepted: -0.1 } }');
  const [tab] = await client.rows<{ accepted: number; all: number }>(
    "SELECT countIf(suggestion_outcome = 'accepted') AS accepted, count() AS all FROM episodes WHERE policy = 'tab'",
  );
  const result = panel(page, 'What would change');
  await expect(result).toContainText(
    `${tab!.accepted} of ${tab!.all.toLocaleString('en')} rewards would change`,
  );
  expect((await cellsOf(table(page, 'Largest changes')))[0]!.slice(1)).toEqual([
    '+0.750',
    '-0.100',
    'accepted -0.850',
  ]);
  await expect(panel(page, 'Audit of the edited definition')).toContainText('fails');
  // The last 54 came one at a time, well after the rest.
  const [few] = await client.rescore({ policy: 'tab', episodes: 54 });

  expect(few).toMatchObject({ episodes: 54, incomplete: 0, changed: 0 });
  await client.settle();
  expect(await client.rows('SELECT 1 FROM episode_rewards WHERE revision > 0')).toEqual([]);

  expectedFailures.push(/status of 400/);
  await rescore('{ preset: tab, terms: { acepted: 1 } }');
  await expect(result.getByRole('alert')).toContainText(/acepted.*accepted/s);
  await rescore('{ preset: [');
  await expect(result.getByRole('alert')).toContainText('line 1');
  await rescore('&itself [*itself]');
  await expect(result.getByRole('alert')).toContainText('circular');
});

test('SQL gives a table, a CSV that holds no formula, and its errors', async ({
  page,
  expectedFailures,
}) => {
  await page.goto('#/sql');
  const editor = page.getByRole('textbox', { name: 'Query' });
  const run = async (query: string) => {
    await editor.fill(query);
    await button(page, 'Run').click();
  };
  for (const example of await page
    .getByRole('group', { name: 'Examples' })
    .getByRole('link')
    .all()) {
    const link = await example.getAttribute('href');
    await example.click();
    await expect(editor).toHaveText(
      new URLSearchParams(link!.split('?')[1]).get('query')!.replaceAll('\n', ''),
    );
    await expect(table(page, 'Result')).toBeVisible();
  }

  await run(`SELECT user_id AS "-user", episode_id, reward, scope, 18446744073709551615 AS big,
    (SELECT JSONExtractString(body, 'text') FROM signal_bodies WHERE id = 'reply') AS reply
    FROM episodes WHERE policy = 'default'`);
  const { user, episode, followUp } = HOSTILE;
  await expect
    .poll(() => cellsOf(table(page, 'Result')))
    .toEqual([[user, episode, '-0.25', 'NULL', '18446744073709551615', followUp]]);
  const [download] = await Promise.all([
    page.waitForEvent('download'),
    button(page, 'Download CSV').click(),
  ]);
  expect(parse(readFileSync(await download.path()), { bom: true })).toEqual([
    ["'-user", 'episode_id', 'reward', 'scope', 'big', 'reply'],
    [`'${user}`, episode, '-0.25', '', '18446744073709551615', `'${followUp}`],
  ]);

  await run('SELECT number FROM numbers(150)');
  await button(page, 'Next').click();
  await expect(table(page, 'Result').getByRole('cell').first()).toHaveText('100');
  await run('SELECT 7 AS n FORMAT JSONEachRow');
  await expect(page.getByRole('group', { name: 'Output' })).toHaveText('{"n":7}');

  expectedFailures.push(/status of 400/);
  await run('SELECT nothing FROM episodes');
  await expect(page.getByRole('alert')).toContainText('UNKNOWN_IDENTIFIER');

  await editor.fill('SELECT * FROM checkpoint_met');
  await editor.press('Control+Space');
  await expect(page.getByRole('option', { name: 'checkpoint_metrics' })).toBeVisible();
  await editor.press('Tab');
  await expect(button(page, 'Run')).toBeFocused();
});
