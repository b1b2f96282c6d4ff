import { afterAll, expect, it } from '@jest/globals';
import { startClickHouse } from '../../test/clickhouse.js';
import { inference, signal } from '../../test/events.js';
import { SteppedPipeline } from '../../test/stepped-pipeline.js';
import { MAX_ID_LENGTH } from '../events/conform.js';
import { clip } from '../importers/clip.js';
import { migrate, setupStatements } from '../warehouse/migrations.js';
import { rebuild } from '../warehouse/rebuild.js';
import { select } from '../warehouse/select.js';
import { ServerWarehouse } from '../warehouse/server.js';
import { connect } from '../warehouse/warehouse.js';
import { PAGE, withCourses } from './courses.js';
import { appendHints } from './stored.js';

const server = await startClickHouse();
const client = connect(server.settings);
const warehouse = new ServerWarehouse(server.settings, 'writer');
const pipeline = await SteppedPipeline.open({ log: { partitions: 1 } });
const refill = () => rebuild(pipeline.log, warehouse, () => undefined);
afterAll(async () => {
  await Promise.all([client.close(), warehouse.close(), pipeline.log.close()]);
  await server.close();
});

it('fills the view of an older database from the log, without a sealing that was broken off', async () => {
  const [create, , ...statements] = setupStatements(server.settings);
  const older = statements.slice(0, statements.findIndex((each) => each.includes("'0005_")) + 1);
  await server.command(create!);
  for (const query of older) await client.command({ query });
  const batch = { policy: 'p', batch_id: 'b' };
  const sealed = { ...batch, type: 'batch_sealed', body: '{"arrived_until":2000}' };
  await client.insert({ table: 'raw_checkpoint_events', format: 'JSONEachRow', values: [sealed] });
  await migrate(server.settings);

  const ids = { ...batch, conversation_id: 'c', episode_id: 'e', inference_id: 'i' };
  const rest = { sources: [], signal_ids: [], position: 0, tokens: [] };
  await appendHints(
    pipeline.log,
    [1000, 2000, 2000, 3000].map((arrived_until, sealing) => ({
      ...{ type: 'hint' as const, ...ids, ...rest },
      ...{ arrived_until, text: `sealing ${sealing}` },
    })),
  );
  await refill();
  await refill();
  expect(await select(client, 'SELECT text FROM hints')).toEqual([{ text: 'sealing 2' }]);
});

it("reads only the ends of a signal's long text", async () => {
  const text = `begins ${'é'.repeat(500_000)} ends`;
  const call = { name: text, status: 'invalid', detail: text, attributes: { valid_tools: text } };
  const events = [inference('long'), signal('tool_call', 'long', call)];
  await pipeline.send(0, ...events);
  await pipeline.score();
  await refill();
  const { conversation_id } = events[0]!;
  const [course] = await withCourses(client, [
    { conversation_id, episode_id: 'long', inference_ids: [] },
  ]);
  expect(JSON.stringify(course).length).toBeLessThan(20_000);
  expect(clip(course!.events[1]!.text, 1000)).toBe(clip(text, 1000));
});

it.each(["'", '語'])('asks about a page of the longest ids, made of %s', async (letter) => {
  const episodes = Array.from({ length: PAGE }, (_, at) => {
    const id = String.fromCharCode(0x100 + at).padEnd(MAX_ID_LENGTH, letter);
    return { conversation_id: id, episode_id: id, inference_ids: [] };
  });
  expect(await withCourses(client, episodes)).toHaveLength(PAGE);
});
