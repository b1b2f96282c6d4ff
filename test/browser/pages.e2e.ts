// Each view, by its link, in both themes and at a phone's width.
import { expect } from '@playwright/test';
import { button, expectAccessible, panel, table, test } from './fixtures.js';
import { HOSTILE } from './hostile.js';

const { conversation, episode } = HOSTILE;
const query = (params: Record<string, string>) => new URLSearchParams(params).toString();

/** A link, the last table to load there, and the button that asks for it. */
const VIEWS = {
  overview: ['#/overview', 'Ledger'],
  checkpoints: ['#/checkpoints?checkpoint=tab-0002', 'Canary'],
  episodes: ['#/episodes?policy=default', 'Episodes'],
  episode: [`#/episodes?${query({ conversation, episode })}`, 'Terms'],
  rewards: ['#/rewards?policy=default&definition=agent', 'Mean rewards', 'Rescore'],
  sql: [`#/sql?${query({ query: 'SELECT * FROM episodes LIMIT 3' })}`, 'Result', 'Run'],
};

const BACKGROUNDS = { light: 'rgb(245, 246, 249)', dark: 'rgb(17, 19, 24)' };

for (const [name, [link, last, asker]] of Object.entries(VIEWS)) {
  test(`${name} is accessible on a light laptop and a dark phone`, async ({ page }) => {
    await page.goto(link!);
    if (asker) await button(page, asker).click();
    await expect(table(page, last!)).toBeVisible();
    for (const [colorScheme, width] of [
      ['light', 1280],
      ['dark', 360],
    ] as const) {
      await page.emulateMedia({ colorScheme });
      await page.setViewportSize({ width, height: 800 });
      await expect(page.locator('html')).toHaveAttribute('data-mantine-color-scheme', colorScheme);
      await expect(page.locator('body')).toHaveCSS('background-color', BACKGROUNDS[colorScheme]);
      await expect.poll(() => page.evaluate('document.documentElement.scrollWidth')).toBe(width);
      await expectAccessible(page);
    }
    await expect(page.getByRole('alert')).toHaveCount(0);
  });
}

test('the keyboard reaches the pages and the theme, which is remembered', async ({ page }) => {
  await page.goto('');
  await expect(panel(page, 'Ledger')).toBeVisible();
  const press = async (...keys: string[]) => {
    for (const key of keys) await page.keyboard.press(key);
  };
  await press('Tab');
  await expect(button(page, 'Skip to the content')).toBeFocused();
  await press('Tab', 'Tab', 'Tab', 'Enter');
  await expect(page).toHaveTitle('Episodes · onpolicy');
  await expect(page.getByRole('main')).toBeFocused();
  await press('Shift+Tab', 'Enter');
  await page.reload();
  await expect(button(page, 'Use the light theme')).toBeVisible();
  await expect(page.locator('body')).toHaveCSS('background-color', BACKGROUNDS.dark);
});

test('a link runs nothing, and each run gets a new answer', async ({ page }) => {
  const asked: string[] = [];
  page.on('request', (request) => asked.push(`${request.url()} ${request.postData()}`));
  await page.goto(VIEWS.rewards[0]!);
  await expect(page.getByText('Rescore to see')).toBeVisible();
  const random = 'SELECT generateUUIDv4() AS id';
  await page.goto(`#/sql?${query({ query: random })}`);
  await expect(page.getByText('Read the query from this link')).toBeVisible();
  expect(asked.filter((one) => /v1\/rescore|generateUUID/.test(one))).toEqual([]);

  const run = async (text: string, column: string) => {
    await page.getByRole('textbox', { name: 'Query' }).fill(text);
    await page.keyboard.press('Control+Enter');
    await expect(table(page, 'Result').locator('th')).toHaveText(column);
    return table(page, 'Result').getByRole('cell').textContent();
  };
  const first = await run(random, 'id');
  await run('SELECT 1 AS one', 'one');
  expect(await run(random, 'id')).not.toBe(first);
});

test('a link to nothing says so', async ({ page, expectedFailures }) => {
  expectedFailures.push(/status of 404/);
  await page.goto('#/nowhere');
  await expect(page.getByRole('heading', { name: 'No such page' })).toBeVisible();
  await page.goto('#/checkpoints?policy=none');
  await expect(page.getByText('has no policy none')).toBeVisible();
  await page.goto('#/episodes?episode=none');
  await expect(page.getByRole('alert')).toContainText('there is no episode "none"');
});

test('the page allows no other origin, and ships its licences', async ({ request }) => {
  const policy = (await request.get('')).headers()['content-security-policy'];
  expect(policy).toContain("default-src 'none'; script-src 'self';");
  expect(policy).toContain("frame-ancestors 'none'");
  const licences = await request.get('console/licenses.txt');
  expect(await licences.text()).toMatch(/^react-dom .*\n\nMIT License/m);
  const headers = { 'if-none-match': licences.headers().etag! };
  expect((await request.get('console/licenses.txt', { headers })).status()).toBe(304);
});
