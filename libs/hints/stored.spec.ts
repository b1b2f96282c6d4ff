import { afterAll, expect, it } from '@jest/globals';
import { startClickHouse } from '../../test/clickhouse.js';
import { migrate, setupStatements } from '../warehouse/migrations.js';
import { select } from '../warehouse/select.js';
import { connect } from '../warehouse/warehouse.js';
import { record } from './stored.js';

const server = await startClickHouse();
const client = connect(server.settings);
afterAll(async () => {
  await client.close();
  await server.close();
});

it('adds the view to an older database, and leaves out a sealing that was broken off', async () => {
  const [create, , ...statements] = setupStatements(server.settings);
  const older = statements.slice(0, statements.findIndex((each) => each.includes("'0005_")) + 1);
  await server.command(create!);
  for (const query of older) await client.command({ query });
  const batch = { policy: 'p', batch_id: 'b' };
  const sealed = { ...batch, type: 'batch_sealed', body: '{"arrived_until":2000}' };
  await client.insert({ table: 'raw_checkpoint_events', format: 'JSONEachRow', values: [sealed] });
  await migrate(server.settings);

  const ids = { conversation_id: 'c', episode_id: 'e', inference_id: 'i', signal_ids: [] };
  for (const arrived_until of [1000, 2000, 2000]) {
    const hint = { ...ids, text: `until ${arrived_until}`, sources: [], position: 0, tokens: [] };
    await record(client, { ...batch, checkpoints: [], arrived_from: 0, arrived_until }, [hint]);
  }
  expect(await select(client, 'SELECT text FROM hints')).toEqual([{ text: 'until 2000' }]);
});
