// Requests past each limit, with the answer that each must get.
import { gzipSync } from 'node:zlib';
import { LIMITS, MIB } from '../libs/limits/limits.js';
import { inference, signal } from './events.js';
import { traces } from './otlp.js';

export interface Excess {
  what: string;
  path: string;
  body: () => string | Buffer;
  status: number;
  says: string;
  headers?: Record<string, string>;
  /** It takes seconds of CPU, or repeats another on a further route. */
  isLong?: boolean;
}

const EVENTS = '/v1/events';
const CHAT = '/v1/chat/completions';
const OTHERS = ['/v1/completions', '/v1/logs', '/v1/metrics', '/v1/checkpoints', '/v1/audit'];
const REGISTRY = '/registry/subjects/onpolicy.close/versions';
const PROTOBUF = { 'content-type': 'application/x-protobuf' };
const HEAP = '--max-old-space-size';

/** Gzip's members may follow one another, so a gigabyte takes no time to make. */
const bomb = () => Buffer.concat(Array<Buffer>(1024).fill(gzipSync(Buffer.alloc(MIB, ' '))));
const nested = (depth: number) => '['.repeat(depth) + ']'.repeat(depth);
const many = (item: string, count: number) => `[${`${item},`.repeat(count - 1)}${item}]`;
const within = (event: object, text: string) => JSON.stringify(event).replace('"…"', text);
const attributes = (text: string) => within(signal('close', 'a', { attributes: '…' }), text);
const event = (fields: object) => () => JSON.stringify(inference('a', fields));
const spans = (list: string) => `{"resourceSpans":[{"scopeSpans":[{"spans":${list}}]}]}`;

function excess(
  ...[what, path, body, status, says, more]: [
    string,
    string,
    Excess['body'],
    number,
    string,
    object?,
  ]
): Excess {
  return { what, path, body, status, says, ...more };
}

const isLong = { isLong: true };

// prettier-ignore
export const EXCESSES: Excess[] = [
  excess('40 MiB', EVENTS, () => Buffer.alloc(40 * MIB, ' '), 413, 'may hold 32 MiB'),
  excess('a gzip bomb', EVENTS, bomb, 413, 'decompressed; a body may hold 32 MiB'),
  ...[CHAT, '/v1/traces', '/sql', REGISTRY, ...OTHERS].flatMap((path) => [
    excess('17 MiB', path, () => Buffer.alloc(17 * MIB, ' '), 413, 'may hold 16 MiB', { isLong: path !== CHAT }),
    excess('a gzip bomb', path, bomb, 413, 'decompressed; a body may hold 16 MiB', { isLong: OTHERS.includes(path) }),
  ]),
  ...['br', 'deflate', 'zstd'].map((name) =>
    excess(name, EVENTS, () => '{}', 415, 'plain or gzip', { headers: { 'content-encoding': name } }),
  ),
  excess('100,001 events', EVENTS, () => '{}\n'.repeat(100_001), 413, '100,000 events'),
  excess('deep attributes', EVENTS, () => attributes(`{"a":${nested(100_000)}}`), 400, 'attributes: is nested too deeply: the limit is 1,000'),
  ...[CHAT, '/v1/traces', REGISTRY, '/v1/checkpoints'].map((path) =>
    excess('deep JSON', path, () => `{"a":${nested(LIMITS.nesting)}}`, 413, '1,000 levels'),
  ),
  ...[EVENTS, CHAT, '/v1/traces', REGISTRY].flatMap((path) => [
    excess('5 million objects', path, () => many('{}', 5e6), 413, '4,000,000 objects', { isLong: path !== EVENTS }),
    excess('3 million objects', path, () => many('{}', 3e6), 413, HEAP, { isLong: path !== CHAT }),
    excess('8 million brackets', path, () => nested(8e6), 413, '4,000,000 objects', isLong),
  ]),
  excess('16 million numbers', EVENTS, () => many('0', 16e6), 413, HEAP, isLong),
  excess('32 million line ends', EVENTS, () => `{\n${'\n'.repeat(32e6)}`, 400, 'not valid JSON', isLong),
  excess('100,000 broken lines', EVENTS, () => '{"a\n'.repeat(1e5), 400, 'not valid JSON', isLong),
  excess('stray bytes', EVENTS, () => Buffer.alloc(30e6, 0x81), 400, 'not valid JSON', isLong),
  excess('lines of stray bytes', EVENTS, () => Buffer.alloc(30e6, '\x81\n', 'latin1'), 413, '500,000 lines', isLong),
  excess('escapes before a NaN', EVENTS, () => `["${'\\n'.repeat(15e6)}",NaN]`, 400, '', isLong),
  excess('8 million messages', '/v1/traces', () => Buffer.alloc(16e6, '\n\0'), 413, '4,000,000 objects', { headers: PROTOBUF }),
  excess('250,001 spans', '/v1/traces', () => spans(many('{}', 250_001)), 413, '250,000 spans'),
  excess('250,000 spans', '/v1/traces', () => spans(many('{}', 250_000)), 413, HEAP, isLong),
  excess('a resource shared by many', '/v1/traces', () => JSON.stringify(traces(Array<Record<string, never>>(300).fill({}), { 'service.version': 'x'.repeat(MIB) })), 413, 'past the limit of 256 MiB'),
  excess('a long query', '/sql', () => `SELECT '${'x'.repeat(MIB)}'`, 400, 'limited to 256 KiB'),
  excess('tokens through a parent', EVENTS, event({ prompt_tokens: [], parent_id: 'b', prefix_length: 8e6 - 1 }), 400, 'limit of 8,000,000'),
  excess('tokens', EVENTS, () => within(inference('a', { prompt_tokens: '…' }), many('7', 8e6)), 400, 'limit of 8,000,000', isLong),
  excess('text', EVENTS, () => event({ prompt_text: 'x'.repeat(16 * MIB) })(), 400, 'prompt_text: the event has 16,777,2'),
  excess('a record', EVENTS, () => within(inference('a', { prompt_tokens: '…', prompt_text: 'x'.repeat(15 * MIB) }), many('9000', 1e6)), 400, 'limit of 17 MiB', isLong),
  excess('attributes', EVENTS, event({ attributes: { ...Array<number>(10_001).fill(1) } }), 400, 'attributes: has 10,001 entries'),
];
