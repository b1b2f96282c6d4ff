import { createHash } from 'node:crypto';
import { formatDuration } from '../../config/duration.js';
import { Answer } from '../../serving/answer.js';
import type { ModelServer } from '../../serving/model-server.js';
import type { Call, Reply } from '../../serving/wire.js';
import { persist } from './persist.js';
import type { Attempt, Task } from './task.js';

/** Where a checkpoint answers. */
export interface Contestant {
  server: Pick<ModelServer, 'endpoint'>;
  model: string;
}

/** Both models get the same seed, so that chance tells them apart as little as it can. */
export function callFor({ id, prompt, messages, tools, sampling }: Task): Call {
  const seed = createHash('sha256').update(id).digest().readUInt32BE() >>> 1;
  const body = { prompt, messages, tools, temperature: 0, seed, ...sampling };
  return { api: messages ? 'chat/completions' : 'completions', body };
}

/** Makes one request. Throws a `Refusal` for any status but 200. */
export type Send = (call: Call, signal: AbortSignal) => Promise<Answer>;

/** The model's attempt at a task. Throws a `TaskError`, or an outage. */
export function ask(
  contestant: Contestant,
  task: Task,
  timeoutMs: number,
  signal: AbortSignal,
  transport = plainly(contestant),
): Promise<Attempt> {
  const send = ({ api, body }: Call): Promise<Attempt> =>
    request(transport, { api, body: { model: contestant.model, ...body } }, timeoutMs, signal);
  const outage = (cause: unknown): Error =>
    new Error(`${contestant.model} cannot be asked, so its suite waits`, { cause });
  const call = callFor(task);
  return persist(
    { send: () => send(call), sendTrivial: () => send(trivial(call)), outage },
    signal,
  );
}

function plainly({ server }: Contestant): Send {
  return async ({ api, body }, signal) => {
    const answer = new Answer();
    answer.add(await server.endpoint.json<Reply>(`/v1/${api}`, body, signal));
    return answer;
  };
}

function trivial({ api }: Call): Call {
  const input =
    api === 'completions'
      ? { prompt: 'Hello' }
      : { messages: [{ role: 'user', content: 'Hello' }] };
  return { api, body: { ...input, max_tokens: 1 } };
}

async function request(
  send: Send,
  call: Call,
  timeoutMs: number,
  signal: AbortSignal,
): Promise<Attempt> {
  signal.throwIfAborted();
  const ended = new AbortController();
  const abort = (): void => ended.abort(new Error(`no answer in ${formatDuration(timeoutMs)}`));
  const timer = setTimeout(abort, timeoutMs);
  signal.addEventListener('abort', abort);
  try {
    const [choice] = (await send(call, ended.signal)).choices;
    if (!choice) throw new Error('the reply holds no answer');
    const tool_calls = [...choice.toolCalls.values()].map(({ id, ...call }) => call);
    return { text: choice.text, tool_calls };
  } finally {
    clearTimeout(timer);
    signal.removeEventListener('abort', abort);
  }
}
