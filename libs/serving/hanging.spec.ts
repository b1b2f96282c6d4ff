import type { ServerResponse } from 'node:http';
import { describe, expect, it } from '@jest/globals';
import { bareProxy, chunksOf, event, standIn } from '../../test/stand-in-server.js';
import { describeError, InputError } from '../errors/errors.js';
import { ask } from '../gate/suites/ask.js';
import { TaskError, type Task } from '../gate/suites/task.js';
import { readLogprobs } from './logprobs.js';

const CHOICE = {
  index: 0,
  text: 'a',
  finish_reason: 'stop',
  logprobs: { top_logprobs: [{ a: -1 }] },
};

/** A server that hangs until it is mended. */
async function hanging(hang: (response: ServerResponse) => void) {
  let isMended = false;
  const { url } = await standIn('vllm', (_, response) =>
    isMended ? { choices: [CHOICE] } : hang(response),
  );
  const proxy = await bareProxy({ model: { url, timeout: '2s' } });
  return { ...proxy, mend: () => (isMended = true) };
}

const inMidAnswer = (response: ServerResponse): void => {
  response.writeHead(200, { 'content-type': 'text/event-stream' });
  response.write(event({ choices: [{ index: 0, text: 'a' }] }));
};

describe.each([
  ['before its headers', () => undefined, 'did not begin to answer within model.timeout'],
  ['in mid-answer', inMidAnswer, 'fell silent in mid-answer for longer than model.timeout'],
])('a model server that hangs %s', (_, hang, words) => {
  it("fails the proxy's call, which is recorded and not trained on", async () => {
    const { post, events, mend } = await hanging(hang);
    const response = await post({ prompt: 'p', stream: true });
    const last = response.ok ? (await chunksOf(response)).at(-1) : await response.json();
    expect(last).toMatchObject({ error: { message: `the model server failed: it ${words}` } });
    expect(events).toMatchObject([{ finish_reason: 'error', untrainable: 'upstream_error' }]);
    mend();
    expect((await post({ prompt: 'p' })).status).toBe(200);
  });

  it('is an outage to the probe and the gate, and no fault of the candidate', async () => {
    const { server, mend } = await hanging(hang);
    const { signal } = new AbortController();
    const task = { id: 't', prompt: 'p' } as Task;
    const both = () => [
      readLogprobs(server, 'coder'),
      ask({ server, model: 'coder' }, task, 60_000, signal),
    ];
    for (const error of await Promise.all(
      both().map((work) => work.catch((cause: unknown) => cause)),
    )) {
      expect(describeError(error)).toMatch(/\/v1\/completions gave no whole answer in \d+ s/);
      expect(error instanceof InputError || error instanceof TaskError).toBe(false);
    }
    mend();
    expect(await Promise.all(both())).toMatchObject([{ length: 8 }, { text: 'a' }]);
  });
});
