import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect } from '@playwright/test';
import { changeKeys } from '../../libs/access/key-file.js';
import { hashKey, newKey } from '../../libs/access/keys.js';
import { launch } from '../cli.js';
import { button, expectAccessible, test } from './fixtures.js';

test('a gateway that needs a key asks for one, and again once it is revoked', async ({
  page,
  expectedFailures,
}) => {
  const data = mkdtempSync(join(tmpdir(), 'onpolicy-browser-'));
  const keys = { read: newKey(), emit: newKey() };
  await changeKeys(data, () =>
    (['read', 'emit'] as const).map((name) => ({
      name,
      roles: [name],
      hash: hashKey(keys[name]),
      created_at: '',
    })),
  );
  const variables = { ONPOLICY_ACCESS__REQUIRED: 'true' };
  const { url, end } = await launch(variables, 'start', '--port', '0', '--data', data);
  const addresses: string[] = [];
  page.on('request', (request) => addresses.push(request.url()));
  expectedFailures.push(/status of 40[13]/);
  const signIn = async (key: string): Promise<void> => {
    await page.getByLabel('Key', { exact: true }).fill(key);
    await button(page, 'Sign in').click();
  };
  try {
    await page.goto(url);
    await signIn('a-guess');
    await expect(page.getByRole('alert')).toHaveText('The key is unknown, or was revoked.');
    await signIn(keys.emit);
    await expect(page.getByRole('alert')).toContainText('the role read or admin');
    await expectAccessible(page);

    await signIn(keys.read);
    await expect(page.getByRole('group', { name: 'Command' })).toContainText('$ONPOLICY_KEY');
    await button(page, 'Sign out').click();
    await signIn(keys.read);
    await expect(page.getByText('Send your first event')).toBeVisible();
    await page.reload();
    await expect(page.getByText('Send your first event')).toBeVisible();
    expect([await page.content(), ...addresses].join()).not.toContain('opk_');

    await changeKeys(data, () => []);
    await expect(page.getByText('Your key no longer works.')).toBeVisible();
    await expect(page.getByText('Send your first event')).toBeHidden();
  } finally {
    await end('SIGTERM');
    rmSync(data, { recursive: true, force: true });
  }
});
