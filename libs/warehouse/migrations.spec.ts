import { afterAll, beforeAll, describe, expect, it } from '@jest/globals';
import { startClickHouse, type TestClickHouse } from '../../test/clickhouse.js';
import { checkWarehouse } from './checks.js';
import { pendingMigrations, setupStatements } from './migrations.js';
import { select } from './select.js';
import { ServerWarehouse } from './server.js';
import { connect } from './warehouse.js';

let server: TestClickHouse;
beforeAll(async () => {
  server = await startClickHouse();
});
afterAll(() => server.close());

async function check(changes: object) {
  const warehouse = new ServerWarehouse({ ...server.settings, ...changes }, 'reader');
  return checkWarehouse(warehouse, null).finally(() => warehouse.close());
}

describe('a warehouse by address', () => {
  it('needs nothing more created once the printed statements have run', async () => {
    expect(await check({})).toMatchObject([
      { level: 'warning', message: expect.stringContaining('onpolicy setup') },
    ]);
    const [create, use, ...statements] = setupStatements(server.settings);
    expect(use).toBe(`USE ${server.settings.database}`);
    await server.command(create!);
    const client = connect(server.settings);
    for (const query of statements) await client.command({ query });
    expect(await pendingMigrations(client)).toEqual([]);
    expect(await select(client, 'SELECT count() AS episodes FROM episodes')).toEqual([
      { episodes: 0 },
    ]);
    await client.close();
    expect(await check({})).toMatchObject([{ level: 'ok' }]);
  });

  it('says when the password is wrong, without showing it', async () => {
    const [finding] = await check({ password: 'not-this-one' });
    expect(finding).toMatchObject({ level: 'error', message: expect.stringContaining('password') });
    expect(finding!.message).not.toContain('not-this-one');
  });

  it('has statements for replicated tables that ClickHouse can parse', async () => {
    const client = connect({ ...server.settings, database: undefined });
    const statements = setupStatements({ database: 'x', cluster: '{cluster}' });
    const rows = await select<{ parsed: string }>(
      client,
      'SELECT formatQuerySingleLine(arrayJoin({statements:Array(String)})) AS parsed',
      { statements },
    );
    await client.close();
    const creations = rows.filter(({ parsed }) => /^(CREATE|ALTER)/.test(parsed));
    expect(creations.length).toBeGreaterThan(15);
    for (const { parsed } of creations) {
      expect(parsed).toMatch(/ON CLUSTER .\{cluster\}./);
      if (parsed.startsWith('CREATE TABLE'))
        expect(parsed).toMatch(/= Replicated(Replacing)?MergeTree/);
    }
  });
});
