import { afterEach, beforeEach, describe, expect, it } from '@jest/globals';
import avro from 'avsc';
import { loadConfig } from '../libs/config/load.js';
import { parseEvent } from '../libs/events/input.js';
import { LmdbLog } from '../libs/log/lmdb-log.js';
import type { Log } from '../libs/log/log.js';
import { toMessage } from '../libs/log/topics.js';
import { decode, encode } from '../libs/records/codec.js';
import { schemaNamed, schemas } from '../libs/records/schemas.js';
import { bodyOf, frame, schemaIdOf } from '../libs/records/wire.js';
import { byVersion } from '../libs/registry/builtin-ids.js';
import { RegistryClient } from '../libs/registry/client.js';
import { checkRegistry, connectRegistry, schemasInUse } from '../libs/registry/registry.js';
import { registrySettings } from '../libs/registry/settings.js';
import { eventually } from './eventually.js';
import { startStandIn } from './registry-stand-in.js';
import { scratchFolder } from './scratch.js';

const event = parseEvent({ type: 'close', id: 'a', conversation_id: 'b', user_id: 'c' });
const close = schemaNamed('close');
const subject = 'onpolicy.close';

let server: Awaited<ReturnType<typeof startStandIn>>;
let settings: { url: string; username: string; password: string };

beforeEach(async () => {
  server = await startStandIn('me:hunter2');
  settings = { url: server.url, username: 'me', password: 'hunter2' };
});
afterEach(() => server.stop());

describe('connecting to a registry', () => {
  it('registers each schema once, and never touches a compatibility level', async () => {
    const { ids } = await connectRegistry(settings);
    expect(ids).toEqual(Object.fromEntries(schemas.map(({ name }, index) => [name, index + 2])));
    expect(server.requests.filter((route) => route.includes('/config'))).toEqual([]);

    server.requests.length = 0;
    expect((await connectRegistry(settings)).ids).toEqual(ids);
    expect(server.requests).toEqual(schemas.map(({ name }) => `POST /subjects/onpolicy.${name}`));
  });

  it("needs the schema of hints only once they are on, yet reads another process's", async () => {
    const inUse = (policy: object) =>
      schemasInUse(loadConfig({ flags: { policies: { default: policy } } }));
    const without = await connectRegistry(settings, inUse({}));
    expect(server.requests.filter((route) => /convention|hint|taste/.test(route))).toEqual([]);
    expect(Object.keys(byVersion(without.ids))).toHaveLength(inUse({}).length);
    expect(await checkRegistry(settings, inUse({}))).toMatchObject([{ level: 'ok' }]);

    const raw = await LmdbLog.open({ folder: scratchFolder(), partitions: 1 });
    const hint = toMessage({
      ...{ type: 'hint' as const, policy: 'p', batch_id: 'b', arrived_until: 1, text: 'Read it.' },
      ...{ conversation_id: 'c', episode_id: 'e', inference_id: 'i', position: 0, tokens: [7] },
      ...{ sources: ['critic'], signal_ids: [] },
    });
    await (await connectRegistry(settings, inUse({ hints: {} }))).wrap(raw).append([hint]);
    expect(await without.wrap(raw).read('placements', 0, 0)).toMatchObject([{ value: hint.value }]);
    await raw.close();
  });

  it("registers a tombstone's schema only when the first is written", async () => {
    const inUse = schemasInUse(loadConfig({ flags: {} }));
    const [writer, reader] = [
      await connectRegistry(settings, inUse),
      await connectRegistry(settings, inUse),
    ];
    expect(server.requests.filter((route) => route.includes('tombstone'))).toEqual([]);
    const raw = await LmdbLog.open({ folder: scratchFolder(), partitions: 1 });
    const tombstone = toMessage({
      ...{
        type: 'tombstone' as const,
        policy: '',
        reason: 'r',
        subject: 's',
        requested_at: 1,
        at: 1,
      },
      ...{ hashes: ['h'], batches: [] },
    });
    await writer.wrap(raw).append([tombstone]);
    expect(await reader.wrap(raw).read('checkpoints', 0, 0)).toMatchObject([
      { value: tombstone.value },
    ]);
    await raw.close();
  });

  it('asks again after a fault of the server', async () => {
    server.failure = [500, { error_code: 50001, message: 'locked' }];
    const connecting = connectRegistry(settings);
    await eventually(() => expect(server.requests).not.toEqual([]));
    server.failure = undefined;
    expect(Object.keys((await connecting).ids)).toHaveLength(schemas.length);
  });

  it('gives up on one that does not answer', async () => {
    server.failure = 'silence';
    await expect(new RegistryClient(settings, 20).lookUp(close)).rejects.toThrow(
      /no answer within 20 ms/,
    );
  });

  it.each([
    { url: 'registry:8081' },
    { url: 'http://me:secret@registry' },
    { url: 'http://registry', password: 'x' },
  ])('is not tried with %j', (input) =>
    expect(registrySettings.safeParse(input).success).toBe(false),
  );
});

describe("the doctor's check", () => {
  const finding = (level: string, message: RegExp) => [
    { level, subject: 'schema registry', message: expect.stringMatching(message) },
  ];

  it('says what is missing, and registers nothing', async () => {
    expect(await checkRegistry(settings)).toEqual(finding('warning', /lacks every schema/));
    server.add(subject, close);
    expect(await checkRegistry(settings)).toEqual(finding('warning', /lacks onpolicy.inference, /));
    await connectRegistry(settings);
    expect(await checkRegistry(settings)).toEqual(finding('ok', /has every schema/));
  });

  it('names the setting to mend, and never the password', async () => {
    const refused = await checkRegistry({ ...settings, password: 'hunter3' });
    expect(refused).toEqual(finding('error', /check registry.username and registry.password/));
    expect(JSON.stringify(refused)).not.toContain('hunter');
    expect(await checkRegistry({ ...settings, url: `${server.url}/ui` })).toEqual(
      finding('error', /registry.url/),
    );
    await server.stop();
    expect(await checkRegistry(settings)).toEqual(
      finding('error', /ECONNREFUSED|ECONNRESET|hang up/),
    );
  });
});

describe('a wrapped log', () => {
  let raw: Log, log: Log, ids: Record<string, number>;

  beforeEach(async () => {
    const registry = await connectRegistry(settings);
    raw = await LmdbLog.open({ folder: scratchFolder() });
    [log, ids] = [registry.wrap(raw), registry.ids];
  });
  afterEach(() => log.close());

  const put = (...values: Buffer[]) =>
    raw.append(values.map((value) => ({ topic: 'usage', key: 'b', value })));
  const read = () => log.read('usage', 0, 0);
  const consume = (work: Parameters<Log['consume']>[2]) =>
    log.consume({ group: 'test', topic: 'usage' }, new AbortController().signal, work);

  /** `close` as another producer has it: with fields of its own, and without `scope`. */
  const theirs = {
    ...close,
    fields: [
      { name: 'marks', type: { type: 'array', items: ['float', 'null', 'string'] } },
      ...close.fields.filter(({ name }) => name !== 'scope'),
    ],
  };
  const theirBody = avro.Type.forSchema(theirs as avro.Schema).toBuffer({
    ...event,
    marks: [1.5, null, 'x'],
  });

  it("holds the registry's ids, and shows the built-in ones", async () => {
    await log.append([toMessage(event)]);
    await consume(async (claim) => {
      expect(await claim.poll(0)).toMatchObject([{ value: encode(event) }]);
      await claim.commit({ offset: 1 }, [toMessage(event)]);
    });
    const original = frame(ids.close!, bodyOf(encode(event)));
    expect(schemaIdOf(original)).not.toBe(close.schema_id);
    expect(await raw.read('usage', 0, 0)).toMatchObject([{ value: original }, { value: original }]);
    const entry = { original, value: encode(event) };
    expect(await read()).toMatchObject([entry, entry]);
  });

  it("reads another producer's version, and asks for it once", async () => {
    const id = server.add(subject, theirs);
    await put(frame(id, theirBody), frame(id, theirBody));
    server.requests.length = 0;
    await read();
    expect((await read()).map(({ value }) => decode('usage', value))).toEqual([event, event]);
    expect(server.requests).toEqual([`GET /schemas/ids/${id}`]);
  });

  it.each<[string, () => Buffer, RegExp]>([
    [
      'an id that is only a built-in one',
      () => frame(1, theirBody),
      /unknown schema id 1: take the id from/,
    ],
    [
      'an id that no registry could give',
      () => frame(2 ** 32 - 1, theirBody),
      /unknown schema id 4294967295/,
    ],
    [
      "somebody else's record",
      () => frame(server.add('x', { ...close, name: 'x' }), theirBody),
      /is onpolicy.x, which/,
    ],
    [
      'JSON Schema',
      () => frame(server.add('x', { type: 'object' }, 'JSON'), theirBody),
      /not a valid Avro schema/,
    ],
    [
      'a broken schema',
      () => frame(server.add('x', { type: 'nothing' }), theirBody),
      /not a valid Avro schema/,
    ],
    [
      'a version without a required field',
      () => frame(server.add(subject, { ...close, fields: close.fields.slice(1) }), theirBody),
      /incompatible onpolicy.close: .*close\.id/,
    ],
    [
      'an array that claims 2^40 items',
      () => frame(server.add(subject, theirs), Buffer.from([128, 128, 128, 128, 128, 64])),
      /not a valid Avro close: it ends too early/,
    ],
  ])('marks %s as at fault, and reads on', async (_what, make, cause) => {
    const original = make();
    await put(original);
    await log.append([toMessage(event)]);
    const [bad, good] = await read();
    expect(bad).toMatchObject({
      original,
      value: Buffer.alloc(0),
      fault: expect.stringMatching(cause),
    });
    expect([good!.fault, good!.value]).toEqual([undefined, encode(event)]);
  });

  it('leaves garbage for the codec to report', async () => {
    await put(Buffer.from('{}'));
    expect(await read()).toEqual(await raw.read('usage', 0, 0));
  });

  it('takes an id that was unknown once the registry gives it out', async () => {
    const id = schemas.length + 2;
    await put(frame(id, theirBody));
    expect((await read())[0]!.fault).toMatch(/unknown schema id/);
    expect(server.add(subject, theirs)).toBe(id);
    expect(decode('usage', (await read())[0]!.value)).toEqual(event);
  });

  it.each<[number, string]>([
    [503, 'no healthy upstream'],
    [404, 'default backend'],
    [403, 'Forbidden'],
    [200, '<html>Sign in</html>'],
  ])('blames no entry and loses none while the registry answers %d %s', async (...failure) => {
    await put(frame(server.add(subject, theirs), theirBody));
    await log.append([toMessage(event)]);
    await consume(async (claim) => {
      server.failure = failure;
      await expect(read()).rejects.toThrow(/schema registry/);
      await expect(claim.poll(0)).rejects.toThrow(/schema registry/);
      server.failure = undefined;
      expect((await claim.poll(0)).map(({ value }) => decode('usage', value))).toEqual([
        event,
        event,
      ]);
      expect(await claim.poll(0)).toEqual([]);
    });
  });

  it('needs no registry for its own records', async () => {
    await server.stop();
    await log.append([toMessage(event)]);
    expect(await read()).toMatchObject([{ value: encode(event) }]);
  });
});
