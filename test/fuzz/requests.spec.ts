// The parsers of what callers, other producers and model servers send.
import type { ServerResponse } from 'node:http';
import { PassThrough, Readable } from 'node:stream';
import { text as textIn } from 'node:stream/consumers';
import { describe, expect } from '@jest/globals';
import fc from 'fast-check';
import protobuf from 'protobufjs';
import { parseBody } from '../../libs/events/body.js';
import { decodeEvent, parseEvent } from '../../libs/events/input.js';
import { isTooDeep, measureJson } from '../../libs/limits/json.js';
import { encodeBatch } from '../../libs/log/kafka/batch-format.js';
import { committedRecords } from '../../libs/log/kafka/record-batches.js';
import { readOtlp } from '../../libs/otlp/otlp.js';
import { decodeRequest } from '../../libs/otlp/wire.js';
import { Conversations } from '../../libs/proxy/conversations.js';
import { relay } from '../../libs/proxy/relay.js';
import { parseRequest } from '../../libs/proxy/request.js';
import { removeStamps } from '../../libs/proxy/stamps.js';
import { judgeToolCalls } from '../../libs/proxy/tool-calls.js';
import { decode, decodePacked, encode } from '../../libs/records/codec.js';
import { checkFraming } from '../../libs/records/framing.js';
import { typeOf } from '../../libs/records/reader.js';
import { schemaNamed } from '../../libs/records/schemas.js';
import { bodyOf } from '../../libs/records/wire.js';
import { observe } from '../../libs/scoring/observe.js';
import type { Body } from '../../libs/serving/wire.js';
import { jsonOf, parseJson } from '../../libs/text/json.js';
import { inference, signal } from '../events.js';
import { answer, log, logs, messages, span, traces } from '../otlp.js';
import { cutAt, cuts, damaged, fuzz, orRefusal, reshaped, soup } from './fuzz.js';

const JSON_PIECES = [...'{}[],:"\\ \n-.e019', '\\"', 'null', '"a"', '"_tokens":[', '"a":'];
const RUN = Array.from({ length: 70 }, (_, at) => at ** 3);
const EVENTS = [
  inference('a', { prompt_tokens: RUN, sampling: { top_k: 3, stop: ['x'] }, at: '2026-01-02' }),
  inference('b', {
    prompt_tokens: [],
    parent_id: 'a',
    prefix_length: 2,
    prompt_suffix_tokens: RUN,
  }),
  signal('tool_call', 'a', { name: 'Bash', status: 'ok', input: { a: 1 }, attributes: { b: [] } }),
  signal('edit_check', 'a', { edit_id: 'e', before: 'a', after: 'a b', current: null }),
  signal('follow_up', 'a', { text: 'né ☕', interrupted: true }),
  signal('feedback', 'a', { name: 'thumbs', value: 1 }),
];
const bytesOf = (value: unknown) => Buffer.from(JSON.stringify(value));
const stored = (body: Buffer) => parseBody(body, () => undefined).events.map((one) => encode(one));

describe('JSON', () => {
  const texts = fc.oneof(fc.json(), soup(JSON_PIECES, 10));
  fuzz('is read as JSON.parse reads it, but for long integers', 300, texts, (text) => {
    const wanted = jsonOf(text);
    if (wanted === undefined) return expect(() => parseJson(text)).toThrow();
    const rounded = (_: string, value: unknown) =>
      typeof value === 'string' && /^-?\d{16,}$/.test(value) ? Number(value) : value;
    expect(JSON.stringify(parseJson(text), rounded)).toBe(JSON.stringify(wanted, rounded));
  });

  function sizeOf(value: unknown): { depth: number; nodes: number } {
    if (typeof value !== 'object' || !value)
      return { depth: 0, nodes: +(typeof value === 'string') };
    const sizes = Object.values(value).map(sizeOf);
    const own = 1 + (Array.isArray(value) ? 0 : sizes.length);
    const depth = 1 + Math.max(0, ...sizes.map(({ depth }) => depth));
    return { depth, nodes: sizes.reduce((total, { nodes }) => total + nodes, own) };
  }
  const lines = fc.tuple(fc.jsonValue({ depthSize: 'medium' }), soup(JSON_PIECES));
  fuzz('is measured exactly, and no broken line hides the next', 150, lines, ([value, broken]) => {
    const { depth, nodes } = sizeOf(value);
    expect(measureJson(JSON.stringify(value, null, 1))).toMatchObject({ depth, nodes });
    const behind = measureJson(`${broken}\n${JSON.stringify(value)}`);
    expect([behind.depth >= depth, behind.nodes >= nodes]).toEqual([true, true]);
    const text = (more: number) => '['.repeat(more) + JSON.stringify(value) + ']'.repeat(more);
    const limits = [1000, 1001].map((all) => isTooDeep(JSON.parse(text(all - depth))));
    expect(limits).toEqual([false, true]);
  });
});

describe('a body of events', () => {
  const bodies = damaged(fc.constantFrom(...EVENTS.slice(0, 2).map(bytesOf)), JSON_PIECES);
  fuzz("has its tokens' digits read as JSON.parse reads them", 450, bodies, (body) => {
    const json = jsonOf(body.toString());
    fc.pre(!body.includes('\n') && !body.includes('\r') && !body.toString().includes('\ufffd'));
    fc.pre(body[0] === 0x7b && body.at(-1) === 0x7d);
    const event = json === undefined ? undefined : orRefusal(() => parseEvent(json));
    expect(stored(body).map(String)).toEqual(event ? [String(encode(event))] : []);
  });

  const lines = damaged(fc.constantFrom(...EVENTS.map(bytesOf)), JSON_PIECES);
  fuzz('as NDJSON loses no sound line to a damaged one', 150, lines, (line) => {
    const [first, last] = ['first', 'last'].map((id) =>
      bytesOf(inference(id, { prompt_tokens: RUN })),
    );
    const records = stored(
      Buffer.concat([first!, Buffer.from('\n'), line, Buffer.from('\r\n'), last!]),
    );
    expect([records[0], records.at(-1)].map(String)).toEqual(
      [first!, last!].flatMap(stored).map(String),
    );
  });

  fuzz('gives only events that the scorer can read', 300, reshaped(...EVENTS), (event) => {
    for (const record of stored(bytesOf(event))) {
      const observation = observe(decodeEvent(record), 0, () => null);
      expect(decode('observations', encode(observation)).type).toBe(observation.type);
    }
  });
});

describe('a record from another producer', () => {
  const records = fc.constantFrom(...EVENTS.map((event) => encode(parseEvent(event))));
  const peers = new Map(EVENTS.map(({ type }) => [type as string, typeOf(schemaNamed(type))]));
  fuzz(
    'is read alike with its tokens packed or not, and by avsc',
    600,
    damaged(records),
    (bytes) => {
      const plain = orRefusal(() => decode('usage', bytes));
      const packed = orRefusal(() => decodePacked(bytes));
      expect(packed?.type).toBe(plain?.type);
      const event = orRefusal(() => decodeEvent(bytes));
      if (!plain || !packed || !event) return;
      expect(JSON.stringify(decode('usage', encode(packed)))).toBe(JSON.stringify(plain));
      if (bytes.readUInt32BE(1) !== schemaNamed(plain.type).schema_id) return;
      const peer = peers.get(plain.type)!;
      checkFraming(peer, bodyOf(bytes));
      const { type, ...fields } = plain;
      expect(JSON.stringify(peer.fromBuffer(bodyOf(bytes)))).toBe(JSON.stringify(fields));
    },
  );

  const origin = { producerId: '1', producerEpoch: 0, firstSequence: 0 };
  const batches = fc
    .array(fc.record({ key: fc.option(fc.string()), value: records }), {
      minLength: 1,
      maxLength: 3,
    })
    .map((all) => encodeBatch(all, origin, 1));
  // The broker itself checks a batch's header.
  const bodies = batches.chain((batch) =>
    damaged(fc.constant(batch.subarray(61))).map((body) => {
      const whole = Buffer.concat([batch.subarray(0, 61), body]);
      whole.writeInt32BE(whole.length - 12, 8);
      return whole;
    }),
  );
  fuzz(
    'in a damaged Kafka batch is passed, and never stops a reader',
    300,
    bodies,
    async (batch) => {
      const { next, records } = await committedRecords(batch, 0, []);
      expect([next, records.length <= next]).toEqual([batch.readInt32BE(57), true]);
    },
  );
});

describe('OTLP', () => {
  const chat = { 'gen_ai.request.model': 'm', 'gen_ai.conversation.id': 'c', 'user.id': 'u' };
  const said = {
    'gen_ai.input.messages': messages('a', 'b', 'no'),
    'gen_ai.output.messages': answer('c'),
  };
  const structured = { 'gen_ai.input.messages': JSON.parse(messages('a')) as unknown };
  const documents = reshaped(
    traces([
      span(1, 0, 'invoke_agent', chat),
      span(1, 1, 'chat', { ...chat, ...said, 'gen_ai.request.temperature': 0.5 }),
      span(
        1,
        2,
        'execute_tool',
        { 'gen_ai.tool.name': 'ls' },
        { status: { code: 2, message: 'x' } },
      ),
      span(2, 0, 'chat', { ...chat, ...structured }),
    ]),
    logs([
      log('copilot_chat.edit.survival', 1, {
        request_id: 'r',
        survival_rate_four_gram: 0.5,
        time_delay_ms: 5,
      }),
      log('copilot_chat.user.feedback', 2, { rating: 'positive', conversation_id: 'c' }),
      log('gen_ai.evaluation.result', 3, {
        ...chat,
        'gen_ai.evaluation.name': 'n',
        'gen_ai.evaluation.score.value': 1,
      }),
    ]),
  );

  function check(
    signal: 'traces' | 'logs',
    type: Parameters<typeof decodeRequest>[1],
    body: Buffer,
  ) {
    const result = orRefusal(() => readOtlp(decodeRequest(signal, type, body)));
    for (const event of result?.events ?? []) expect(decodeEvent(encode(event)).id).toBe(event.id);
  }

  fuzz('as JSON gives valid events, or a refusal', 300, documents, (document) =>
    check('resourceLogs' in document ? 'logs' : 'traces', 'application/json', bytesOf(document)),
  );

  const field = (id: number, ...parts: (string | Uint8Array)[]) =>
    Buffer.from(
      protobuf.Writer.create()
        .uint32((id << 3) | 2)
        .bytes(Buffer.concat(parts.map((part) => Buffer.from(part))))
        .finish(),
    );
  const attributes = Object.entries({ 'gen_ai.operation.name': 'chat', ...chat, ...said }).map(
    ([key, value]) => field(9, field(1, key), field(2, field(1, value))),
  );
  const ids = [field(1, 't'.repeat(16)), field(2, 's'.repeat(8))];
  const request = field(1, field(2, field(2, ...ids, ...attributes)));
  fuzz(
    'as protobuf gives valid events, or a refusal',
    300,
    damaged(fc.constant(request)),
    (body) => {
      check('traces', 'application/x-protobuf', body);
      if (!body.equals(request)) return;
      expect(readOtlp(decodeRequest('traces', 'application/x-protobuf', body)).used).toBe(1);
    },
  );
});

describe('the proxy', () => {
  const call = { id: 'c', type: 'function', function: { name: 'ls', arguments: '{"a":1}' } };
  const parameters = { type: 'object', properties: { a: { type: 'string', pattern: '^a' } } };
  const misnamed = { role: 'assistant', tool_calls: [{ function: { name: { toString: 0 } } }] };
  const chats = reshaped<Body>(
    { model: 'default', messages: [misnamed] },
    {
      ...{ model: 'default', n: 1, stream: false, user: 'u' },
      tools: [{ type: 'function', function: { name: 'ls', parameters } }],
      messages: [
        { role: 'user', content: [{ type: 'text', text: 'hi' }] },
        { role: 'assistant', content: null, tool_calls: [call] },
        { role: 'tool', tool_call_id: 'c', content: 'x' },
        { role: 'assistant', content: 'Done.', function_call: call.function },
        { role: 'user', content: 'no' },
      ],
    },
  );
  fuzz('places any chat that it takes, and judges a call against it', 210, chats, (chat) => {
    const request = orRefusal(() => parseRequest('chat/completions', JSON.stringify(chat), {}));
    if (!request) return;
    const turn = new Conversations(true).locate(request.body.messages as Body[], request.caller);
    removeStamps(request.body.messages as Body[]);
    const toolCalls = [{ id: 'd', ...call.function }];
    const verdicts = judgeToolCalls(request.body, { text: '', toolCalls });
    expect([turn.sequence > 0, verdicts.length]).toEqual([true, 1]);
  });

  const chunks = fc.array(fc.record({ id: fc.string({ unit: 'binary' }) }), { maxLength: 4 });
  const streams = fc.tuple(chunks, fc.constantFrom('\n', '\r\n', '\r'), fc.boolean(), cuts);
  fuzz(
    'relays server-sent events however they are cut',
    90,
    streams,
    async ([sent, end, isDone, places]) => {
      const data = [...sent.map((chunk) => JSON.stringify(chunk)), ...(isDone ? ['[DONE]'] : [])];
      const bytes = Buffer.from(data.map((one) => `event: x${end}data:${one}`).join(end + end));
      const client = new PassThrough();
      const output = textIn(client);
      const patience = { signal: new AbortController().signal, timeoutMs: 170_000 };
      const source = Readable.from(cutAt(bytes, places));
      const ended = await relay(source, client as unknown as ServerResponse, () => true, patience);
      client.end();
      const wanted = sent.map((chunk) => `data: ${JSON.stringify(chunk)}\n\n`).join('');
      expect([ended, await output]).toEqual([isDone, wanted]);
    },
  );
});
