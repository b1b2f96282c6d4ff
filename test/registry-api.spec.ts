import 'reflect-metadata';
import { afterAll, beforeAll, describe, expect, it } from '@jest/globals';
import { SchemaRegistry, SchemaType } from '@kafkajs/confluent-schema-registry';
import { Module } from '@nestjs/common';
import { pino } from 'pino';
import { parseEvent } from '../libs/events/input.js';
import { encode } from '../libs/records/codec.js';
import { typeOf } from '../libs/records/reader.js';
import { schemaNamed } from '../libs/records/schemas.js';
import { BUILTIN_IDS } from '../libs/registry/builtin-ids.js';
import { connectRegistry } from '../libs/registry/registry.js';
import { RegistryController } from '../services/gateway/registry.controller.js';
import { createHttpApp } from '../services/runtime/http.js';
import { CONFIG } from '../services/runtime/tokens.js';

@Module({ controllers: [RegistryController] })
class RegistryModule {}

const config: { registry?: { url: string } } = {};
const inference = schemaNamed('inference');
const bodyOf = (schema: unknown) => JSON.stringify({ schema: JSON.stringify(schema) });

let app: Awaited<ReturnType<typeof createHttpApp>>;
let host: string;

beforeAll(async () => {
  const root = { module: RegistryModule, providers: [{ provide: CONFIG, useValue: config }] };
  app = await createHttpApp(root, '127.0.0.1', pino({ level: 'silent' }));
  await app.listen(0, '127.0.0.1');
  host = `${await app.getUrl()}/registry`;
});
afterAll(() => app.close());

async function ask(path: string, body?: string) {
  const response = await fetch(host + path, { method: body === undefined ? 'GET' : 'POST', body });
  return [response.status, await response.json()];
}

describe('/registry', () => {
  it('lets the kafkajs client register, encode and decode', async () => {
    const schema = { type: SchemaType.AVRO, schema: JSON.stringify(inference) } as const;
    const { id } = await new SchemaRegistry({ host }).register(schema);
    expect(id).toBe(inference.schema_id);

    const client = new SchemaRegistry({ host });
    const event = parseEvent({ type: 'inference', id: 'a', conversation_id: 'b', checkpoint: 'c' });
    const { type, ...fields } = event;
    expect(await client.getLatestSchemaId('onpolicy.inference')).toBe(id);
    expect(await client.encode(id, fields)).toEqual(encode(event));
    expect(await client.decode(encode(event))).toEqual(fields);
  });

  it('has every schema under its built-in id', async () => {
    expect((await connectRegistry({ url: host })).ids).toEqual(BUILTIN_IDS);
    const subjects = Object.keys(BUILTIN_IDS).map((name) => `onpolicy.${name}`);
    expect(await ask('/subjects')).toEqual([200, subjects.sort()]);
  });

  it('knows a schema however it is spelled, and under any subject', async () => {
    const reversed: unknown = JSON.parse(JSON.stringify(inference), (_key, value: unknown) => {
      if (value === 'string') return { type: 'string', 'avro.java.string': 'String' };
      const isObject = typeof value === 'object' && value !== null && !Array.isArray(value);
      return isObject ? Object.fromEntries(Object.entries(value).reverse()) : value;
    });
    for (const schema of [reversed, typeOf(inference).schema()]) {
      const path = '/subjects/onpolicy.usage-value';
      const known = [200, { id: inference.schema_id }];
      expect(await ask(`${path}/versions?normalize=True`, bodyOf(schema))).toEqual(known);
      expect(await ask(path, bodyOf(schema))).toMatchObject(known);
    }
  });

  it('gives a version by its number, and by its id', async () => {
    const [subject, id] = ['onpolicy.inference', inference.schema_id];
    const [, numbers] = (await ask(`/subjects/${subject}/versions`)) as [number, number[]];
    const version = numbers.at(-1);
    const schema = JSON.stringify(inference);
    expect(await ask(`/subjects/${subject}/versions/${version}`)).toEqual([
      200,
      { subject, version, id, schema },
    ]);
    expect(await ask(`/subjects/${subject}/versions/latest/schema`)).toEqual([200, inference]);
    expect(await ask(`/schemas/ids/${id}/versions`)).toEqual([200, [{ subject, version }]]);
    expect(await ask(`/config/${subject}?defaultToGlobal=true`)).toEqual([
      200,
      { compatibilityLevel: 'FULL_TRANSITIVE' },
    ]);
  });

  const other = bodyOf({ ...inference, fields: inference.fields.toReversed() });

  it.each<[string, number, number, RegExp, string?]>([
    [
      '/subjects/onpolicy.usage-value/versions/latest',
      404,
      40401,
      /record name strategy/,
      undefined,
    ],
    ['/subjects/onpolicy.close/versions/99', 404, 40402, /Version 99/, undefined],
    ['/subjects/onpolicy.close/versions/first', 422, 42202, /positive integer/, undefined],
    ['/schemas/ids/999', 404, 40403, /"999" not found/, undefined],
    ['/associations/resources/-/onpolicy.usage', 404, 404, /Not Found/, undefined],
    ['/subjects/onpolicy.inference', 404, 40403, /schemas\/\*\.avsc/, other],
    ['/subjects/onpolicy.inference/versions', 422, 42205, /set registry.url/, other],
    ['/subjects/x/versions', 422, 42201, /Invalid schema/, '{"schema": "{"}'],
    ['/subjects/x/versions', 422, 42201, /must be AVRO/, '{"schema": "{}", "schemaType": "JSON"}'],
    ['/subjects/x/versions', 422, 42201, /Invalid schema/, ''],
  ])('answers %s with %d and code %d', async (path, status, error_code, message, body) => {
    expect(await ask(path, body)).toEqual([
      status,
      { error_code, message: expect.stringMatching(message) },
    ]);
  });

  it("sends clients to the configured registry, whose ids are the log's", async () => {
    config.registry = { url: 'http://registry.example' };
    const refusal = [
      410,
      { error_code: 410, message: expect.stringContaining(config.registry.url) },
    ];
    try {
      expect(await ask('/schemas/ids/1')).toEqual(refusal);
      expect(await ask('/subjects/onpolicy.inference/versions', bodyOf(inference))).toEqual(
        refusal,
      );
    } finally {
      delete config.registry;
    }
  });
});
