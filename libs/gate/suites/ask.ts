import { createHash } from 'node:crypto';
import { formatDuration } from '../../config/duration.js';
import { describeError } from '../../errors/errors.js';
import { pause } from '../../processes/pause.js';
import { Answer } from '../../serving/answer.js';
import { Refusal } from '../../serving/endpoint.js';
import type { ModelServer } from '../../serving/model-server.js';
import type { Call, Reply } from '../../serving/wire.js';
import { TaskError, type Attempt, type Task } from './task.js';

/** Where a checkpoint answers. */
export interface Contestant {
  server: Pick<ModelServer, 'endpoint'>;
  model: string;
}

const TRIES = 3;
const RETRY_MS = 100;

/** Statuses that blame the one request, such as for a prompt that is too long. */
const REFUSALS = [400, 413, 422];
const RATE_LIMITED = 429;

/** Both models get the same seed, so that chance tells them apart as little as it can. */
export function callFor({ id, prompt, messages, tools, sampling }: Task): Call {
  const seed = createHash('sha256').update(id).digest().readUInt32BE() >>> 1;
  const body = { prompt, messages, tools, temperature: 0, seed, ...sampling };
  return { api: messages ? 'chat/completions' : 'completions', body };
}

/**
 * The model's attempt at a task. A failure is the task's own, a `TaskError`, only if it recurs while
 * the same model answers a trivial request. Otherwise it is an outage, and thrown as one.
 */
export async function ask(
  contestant: Contestant,
  task: Task,
  timeoutMs: number,
  signal: AbortSignal,
): Promise<Attempt> {
  const send = (call: Call): Promise<Attempt> => request(contestant, call, timeoutMs, signal);
  const outage = (cause: unknown): Error =>
    new Error(`${contestant.model} cannot be asked, so its suite waits`, { cause });
  const call = callFor(task);
  for (let tries = 1; ; tries++) {
    try {
      return await send(call);
    } catch (error) {
      signal.throwIfAborted();
      const status = error instanceof Refusal ? error.status : 0;
      if (status === RATE_LIMITED) throw outage(error);
      // Even a 400 can be the server's state: SGLang gives one for an adapter that it forgot.
      await send(trivial(call)).catch((cause: unknown) => {
        signal.throwIfAborted();
        throw outage(cause);
      });
      if (REFUSALS.includes(status) || tries === TRIES) throw new TaskError(describeError(error));
      await pause(RETRY_MS * tries, signal);
    }
  }
}

function trivial({ api }: Call): Call {
  const input =
    api === 'completions'
      ? { prompt: 'Hello' }
      : { messages: [{ role: 'user', content: 'Hello' }] };
  return { api, body: { ...input, max_tokens: 1 } };
}

async function request(
  { server, model }: Contestant,
  { api, body }: Call,
  timeoutMs: number,
  signal: AbortSignal,
): Promise<Attempt> {
  signal.throwIfAborted();
  const ended = new AbortController();
  const abort = (): void => ended.abort(new Error(`no answer in ${formatDuration(timeoutMs)}`));
  const timer = setTimeout(abort, timeoutMs);
  signal.addEventListener('abort', abort);
  try {
    const answer = new Answer();
    answer.add(await server.endpoint.json<Reply>(`/v1/${api}`, { model, ...body }, ended.signal));
    const [choice] = answer.choices;
    if (!choice) throw new Error('the reply holds no answer');
    const tool_calls = [...choice.toolCalls.values()].map(({ id, ...call }) => call);
    return { text: choice.text, tool_calls };
  } finally {
    clearTimeout(timer);
    signal.removeEventListener('abort', abort);
  }
}
