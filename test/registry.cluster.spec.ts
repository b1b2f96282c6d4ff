import { afterAll, beforeAll, describe, expect, it } from '@jest/globals';
import { parseEvent } from '../libs/events/input.js';
import { LmdbLog } from '../libs/log/lmdb-log.js';
import { toMessage } from '../libs/log/topics.js';
import { encode } from '../libs/records/codec.js';
import { typeOf } from '../libs/records/reader.js';
import { schemaNamed, schemas, type Schema } from '../libs/records/schemas.js';
import { frame } from '../libs/records/wire.js';
import { RegistryClient } from '../libs/registry/client.js';
import { checkRegistry, connectRegistry } from '../libs/registry/registry.js';
import { SchemaRegistry } from '@kafkajs/confluent-schema-registry';
import { testRegistry, type TestRegistry } from './schema-registry.js';
import { scratchFolder } from './scratch.js';

const event = parseEvent({ type: 'close', id: 'a', conversation_id: 'b' });
const close = schemaNamed('close');

let registry: TestRegistry;
let url: string;

beforeAll(async () => {
  registry = await testRegistry();
  url = registry.url;
});
afterAll(() => registry?.stop());

async function ask(path: string, method = 'GET', body?: object): Promise<unknown> {
  const headers = { 'content-type': 'application/vnd.schemaregistry.v1+json' };
  return (await fetch(url + path, { method, headers, body: JSON.stringify(body) })).json();
}

describe('a real registry', () => {
  it('takes every schema once, and keeps the level that a subject has', async () => {
    // An earlier version, so that connecting has to add to a subject that exists.
    const earlier = { ...close, fields: close.fields.filter(({ name }) => name !== 'scope') };
    await new RegistryClient({ url }).register(earlier);
    await ask('/config/onpolicy.close', 'PUT', { compatibility: 'FULL' });

    const { ids } = await connectRegistry({ url });
    expect(new Set(Object.values(ids)).size).toBe(schemas.length);
    expect((await connectRegistry({ url })).ids).toEqual(ids);
    expect(await ask('/subjects/onpolicy.inference/versions')).toEqual([1]);
    expect(await ask('/config/onpolicy.close')).toEqual({ compatibilityLevel: 'FULL' });
    expect(await checkRegistry({ url })).toMatchObject([{ level: 'ok' }]);
  });

  it("decodes what onpolicy wrote, and resolves other producers' ids", async () => {
    const raw = await LmdbLog.open({ folder: scratchFolder() });
    const log = (await connectRegistry({ url })).wrap(raw);
    const theirs: Schema = {
      ...close,
      fields: [{ name: 'editor', type: 'string', default: '' }, ...close.fields],
    };
    const body = typeOf(theirs).toBuffer({ ...event, editor: 'vim' });
    const ids = [await new RegistryClient({ url }).register(theirs), 999_999, 0];
    await log.append([toMessage(event)]);
    await raw.append(ids.map((id) => ({ topic: 'usage', key: 'b', value: frame(id, body) })));
    const entries = await log.read('usage', 0, 0);
    await log.close();

    expect(entries.map(({ fault, value }) => fault ?? value)).toEqual([
      encode(event),
      encode(event),
      expect.stringContaining('unknown schema id 999999'),
      expect.stringContaining('unknown schema id 0'),
    ]);
    const { type, ...fields } = event;
    expect(await new SchemaRegistry({ host: url }).decode(entries[0]!.original!)).toEqual(fields);
  });
});
