import { afterAll, expect, it, jest } from '@jest/globals';
import { inference, signal } from '../../test/events.js';
import { scratchFolder } from '../../test/scratch.js';
import { loadConfig } from '../config/load.js';
import { parseEvent } from '../events/input.js';
import { LmdbLog } from '../log/lmdb-log.js';
import type { Entry, Message } from '../log/log.js';
import { deadLetter, readOrDeadLetter, toMessage } from '../log/topics.js';
import { eventOf } from '../log/usage.js';
import { decode, type Topic } from '../records/codec.js';
import { screenedLog } from './screened-log.js';

const KEY = `ghp_${'k3Y'.repeat(12)}`;
const log = await LmdbLog.open({ folder: scratchFolder(), partitions: 1 });
afterAll(() => log.close());

const produced = (event: object): Message => toMessage(parseEvent(event));
const raw = (text: string): Message => ({ topic: 'usage', key: 'e', value: Buffer.from(text) });

/** Appends past the screen, and reads through it. */
async function through(topic: Topic, messages: Message[], opted_out: string[] = []) {
  const [{ end } = { end: 0 }] = await log.extents(topic);
  await log.append(messages);
  const config = loadConfig({ flags: { privacy: { opted_out } } });
  return screenedLog(log, config).read(topic, 0, end);
}

const read = (entry: Entry) => readOrDeadLetter('usage', entry, () => eventOf(entry));

it('screens what another producer wrote, and leaves the rest byte for byte', async () => {
  const messages = [
    inference('clean', { prompt_text: 'hello' }),
    inference('leak', { prompt_text: KEY }),
    inference('shy', { scope: 'acme', prompt_text: 'HUSH' }),
    signal('edit', 'shy', { path: 'HUSH' }),
  ].map(produced);
  const entries = await through('usage', messages, ['acme']);
  expect(entries[0]!.value).toEqual(messages[0]!.value);
  expect(entries.slice(1).map(read)).toMatchObject([
    { untrainable: 'secret', prompt_tokens: [], prompt_text: expect.stringMatching(/^\[REDACTED/) },
    { private: true, prompt_text: null },
    { private: true, path: '' },
  ]);
});

it('lets a dead letter keep only bytes that may be stored', async () => {
  const entries = await through('usage', [
    raw('{"text": "harmless"}'),
    raw(JSON.stringify({ text: KEY })),
    raw('{"text": "HUSH", "private": true}'),
    { ...produced(inference('e', { prompt_text: 'HUSH', private: true })), key: 'wrong' },
  ]);
  const letters = entries.map(read).filter((record) => record.type === 'dead_letter');
  expect(letters.slice(0, 3).map(({ bytes }) => bytes.toString())).toEqual([
    '{"text": "harmless"}',
    '',
    '',
  ]);
  expect(letters[1]!.cause).toMatch(/^not in Confluent's wire format.*they hold a secret\)$/);
  expect(decode('usage', letters[3]!.bytes)).toMatchObject({
    id: 'e-inference',
    prompt_text: null,
  });
});

it('screens a dead letter that was written without a screen', async () => {
  const { value } = produced(inference('e', { prompt_text: KEY }));
  const stray = { partition: 9, offset: 0, time: 0, key: KEY, value };
  const [entry] = await through('dead-letters', [toMessage(deadLetter('usage', stray, KEY))]);
  expect(entry!.value.includes('k3Y')).toBe(false);
  const { bytes } = decode('dead-letters', entry!.value);
  expect(decode('usage', bytes)).toMatchObject({ untrainable: 'secret', prompt_tokens: [] });
});

it('asks the log for stable ends when a stream does', async () => {
  const extents = jest.spyOn(log, 'extents');
  await screenedLog(log, loadConfig({})).extents('rewards', true);
  expect(extents).toHaveBeenCalledWith('rewards', true);
  extents.mockRestore();
});
