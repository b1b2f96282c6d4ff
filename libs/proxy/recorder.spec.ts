import { expect, it } from '@jest/globals';
import { pino } from 'pino';
import { eventually } from '../../test/eventually.js';
import { loadConfig } from '../config/load.js';
import { Screen } from '../privacy/screen.js';
import { decodeEvent, parseEvent, type UsageEvent } from '../events/input.js';
import { encode } from '../records/codec.js';
import type { Recording } from './exchange.js';
import { Recorder } from './recorder.js';

const ids = { conversation_id: 'c', episode_id: 'e' };
const RECORDING: Recording = {
  call: { type: 'inference', id: 'i', ...ids, checkpoint: 'base' },
  captured: { prompt_text: 'long', prompt_tokens: [1], completion_tokens: [2], logprobs: [-1] },
  signals: [{ type: 'tool_call', id: 't', ...ids, name: 'raed', status: 'invalid' }],
};

function recorderOf(refuses: (events: UsageEvent[]) => string | false, lingerMs = 0) {
  const log: UsageEvent[] = [];
  const commits: number[] = [];
  const recorder = new Recorder({
    screen: new Screen(loadConfig({})),
    async append(events) {
      const cause = refuses(events);
      if (cause) throw new Error(cause);
      log.push(...events);
      commits.push(events.length);
    },
    isTooLarge: (error) => (error as Error).message === 'too large',
    logger: pino({ enabled: false }),
    lingerMs,
  });
  return { log, commits, recorder };
}

it("writes a lost call's note and signals once, ahead of its episode's close", async () => {
  let isDown = true;
  const { log, recorder } = recorderOf(() => isDown && 'down');
  recorder.record([RECORDING]);
  await expect(recorder.drain()).rejects.toThrow('down');
  isDown = false;
  await recorder.append([parseEvent({ type: 'close', id: 'x', ...ids })]);
  await recorder.repay();
  expect(recorder.unrecorded).toBe(1);
  expect(log).toMatchObject([
    { id: 'i', untrainable: 'lost_call', prompt_text: null, prompt_tokens: [] },
    { id: 't', status: 'invalid' },
    { type: 'close' },
  ]);
});

it('keeps the tokens of a call whose text is too large for the log', async () => {
  const { log, recorder } = recorderOf(
    (all) => JSON.stringify(all).includes('long') && 'too large',
  );
  const signals = RECORDING.signals.map((call) => ({
    ...call,
    attributes: { valid_tools: 'long' },
  }));
  recorder.record([{ ...RECORDING, signals }]);
  await recorder.drain();
  expect([recorder.unrecorded, log[0]]).toMatchObject([
    0,
    { prompt_tokens: [1], untrainable: null },
  ]);
});

it.each(['down', 'too large'])('refers to no call that the log refused as %s', async (cause) => {
  let isRefusing = false;
  const { log, recorder } = recorderOf(
    (all) => isRefusing && JSON.stringify(all).includes('long') && cause,
  );
  for (const id of ['a', 'b', 'c', 'd']) {
    isRefusing = id === 'b';
    const captured = { ...RECORDING.captured, prompt_text: `${'x'.repeat(200)}${id} long` };
    recorder.record([
      { call: { ...RECORDING.call, id }, captured, signals: [], sharesPrefix: true },
    ]);
    await recorder.flush();
  }
  expect(log).toMatchObject([
    { id: 'a', parent_id: null },
    { id: 'b', text_prefix_bytes: null, prompt_suffix_text: null },
    { id: 'c', parent_id: null },
    { id: 'd', parent_id: 'c', prompt_suffix_text: 'd long' },
  ]);
  // The gateway's checks are made again when the log is read.
  expect(log.map((event) => decodeEvent(encode(event)))).toEqual(log);
});

it('commits the calls of one moment together, unasked', async () => {
  const { commits, recorder } = recorderOf(() => false, 1);
  recorder.record([RECORDING]);
  recorder.record([RECORDING]);
  await eventually(() => expect(commits).toEqual([4]));
});

it('lets neither a close nor a stop pass a call that lingers', async () => {
  const { log, recorder } = recorderOf(() => false, 60_000);
  recorder.record([RECORDING]);
  await recorder.append([parseEvent({ type: 'close', id: 'x', ...ids })]);
  recorder.record([RECORDING]);
  await recorder.drain();
  expect(log.map(({ id }) => id)).toEqual(['i', 't', 'x', 'i', 't']);
});
