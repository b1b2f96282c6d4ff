import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from '@jest/globals';
import { asyncBufferFromFile, parquetReadObjects } from 'hyparquet';
import { parseEvent } from '../libs/events/input.js';
import { runExport } from '../libs/export/export.js';
import { LmdbLog } from '../libs/log/lmdb-log.js';
import { ALL_TOPICS } from '../libs/log/topics.js';
import { seededRandom } from '../libs/model/random.js';
import { encode } from '../libs/records/codec.js';
import { Onpolicy } from '../libs/sdk/index.js';
import type { RewardWithTokens } from '../libs/streams/served.js';
import { logprobsOf, tokensOf } from '../load-tests/bench/tokens.js';
import { inference, signal } from './events.js';
import { runPipeline } from './running-pipeline.js';
import { scratchFolder } from './scratch.js';
import { bareProxy, standIn } from './stand-in-server.js';

const random = seededRandom(1);
const wordsOf = (tokens: number[]) => tokens.map((token) => token.toString(36)).join(' ');

/** An agent's turn: 2,000 tokens of instructions, and then 60 of its own and 340 of a tool's a call. */
function turnOf(count: number) {
  let prompt_tokens = tokensOf(2000, random);
  let messages: object[] = [{ role: 'user', content: wordsOf(prompt_tokens) }];
  return Array.from({ length: count }, (_, at) => {
    const [completion_tokens, result] = [tokensOf(60, random), tokensOf(340, random)];
    const tool = { id: `call-${at}`, type: 'function', function: { name: 'ls', arguments: '{}' } };
    const message = { role: 'assistant', content: wordsOf(completion_tokens), tool_calls: [tool] };
    const served = { prompt_tokens, completion_tokens, logprobs: logprobsOf(60, random) };
    const texts = { prompt_text: JSON.stringify(messages), completion_text: message.content };
    const call = { messages, message, served, fields: { checkpoint: 'base', ...served, ...texts } };
    prompt_tokens = [...prompt_tokens, ...completion_tokens, ...result];
    messages = [
      ...messages,
      message,
      { role: 'tool', tool_call_id: tool.id, content: wordsOf(result) },
    ];
    return call;
  });
}
type Turn = ReturnType<typeof turnOf>;

const tools = [{ type: 'function', function: { name: 'ls' } }];
const serve = (turn: Turn) =>
  standIn('vllm', ({ messages }) => {
    const { message, served } = turn[((messages as object[]).length - 1) / 2]!;
    const logprobs = { content: served.logprobs.map((logprob) => ({ logprob })) };
    const choice = {
      message,
      logprobs,
      token_ids: served.completion_tokens,
      finish_reason: 'tool_calls',
    };
    return { prompt_token_ids: served.prompt_tokens, choices: [{ index: 0, ...choice }] };
  });

/** The bytes of each key's records, on every topic. */
async function bytesOnLog(data: string): Promise<Map<string | null, number>> {
  const log = await LmdbLog.open({ folder: join(data, 'log') });
  const bytes = new Map<string | null, number>();
  for (const topic of ALL_TOPICS) {
    for (const { partition, end } of await log.extents(topic)) {
      for (let offset = 0; offset < end;) {
        for (const { key, value } of await log.read(topic, partition, offset)) {
          bytes.set(key, (bytes.get(key) ?? 0) + value.length);
          offset++;
        }
      }
    }
  }
  await log.close();
  return bytes;
}

it('logs about one copy of a 50-call episode, and gives every reader the whole prompts', async () => {
  const turn = turnOf(50);
  const pipeline = await runPipeline({ model: { url: (await serve(turn)).url } });
  try {
    const onpolicy = new Onpolicy({ url: pipeline.url });
    const episode = onpolicy.episode({ conversation_id: 'sdk' });
    for (const { messages, fields } of turn) {
      const headers = { 'x-onpolicy-conversation': 'proxy' };
      const reply = await pipeline.post(
        '/v1/chat/completions',
        { model: 'default', messages, tools },
        headers,
      );
      await reply.text();
      episode.inference(fields);
    }
    episode.close();
    await onpolicy.close();
    await pipeline.client.send([signal('close', 'proxy', { episode_id: null })]);

    const texts = await pipeline.query(
      'SELECT prompt_text FROM inferences ORDER BY conversation_id, sequence',
    );
    const both = [...turn, ...turn];
    expect(texts).toEqual(both.map(({ fields }) => ({ prompt_text: fields.prompt_text })));

    const batch = join(scratchFolder(), 'out.parquet');
    await runExport(pipeline.client, { out: batch, filter: {}, form: { format: 'parquet' } });
    const columns = ['conversation_id', 'tokens'];
    const rows = await parquetReadObjects({ file: await asyncBufferFromFile(batch), columns });
    rows.sort(
      (a, b) =>
        a.conversation_id.localeCompare(b.conversation_id) || a.tokens.length - b.tokens.length,
    );
    // As text, since Jest takes long to compare a million numbers.
    expect(rows.map(({ tokens }) => String(tokens))).toEqual(
      both.map(({ served }) => String([served.prompt_tokens, served.completion_tokens])),
    );

    // A page holds a million tokens, and each of the two episodes has 593,000 once it is whole.
    const response = await fetch(`${pipeline.url}/v1/rewards?include=tokens`);
    const { records, more } = (await response.json()) as {
      records: RewardWithTokens[];
      more: boolean;
    };
    expect([records.length, more]).toEqual([1, true]);
    expect(records[0]!.inferences!.map(({ prompt_tokens }) => String(prompt_tokens))).toEqual(
      turn.map(({ served }) => String(served.prompt_tokens)),
    );

    const out = join(scratchFolder(), 'out.jsonl');
    const form = { format: 'kto', goodAbove: 1, badBelow: 1, minMargin: 0 } as const;
    await runExport(pipeline.client, { out, filter: {}, form });
    const examples = readFileSync(out, 'utf8').trimEnd().split('\n');
    expect(examples.map((line) => JSON.parse(line).prompt.at(-1).content).sort()).toEqual(
      both.map(({ messages }) => Reflect.get(messages.at(-1)!, 'content')).sort(),
    );
  } finally {
    await pipeline.stop();
  }

  const copy = encode(parseEvent(inference('e', turn.at(-1)!.fields))).length;
  const bytes = await bytesOnLog(pipeline.data);
  for (const sender of ['proxy', 'sdk']) {
    expect(bytes.get(sender)! / copy).toBeGreaterThan(1);
    expect(bytes.get(sender)! / copy).toBeLessThan(1.6);
  }
});

describe('the proxy', () => {
  const turn = turnOf(4);
  const linksOf = (events: object[]) =>
    events.flatMap((event) => ('prefix_length' in event ? [event.prefix_length] : []));

  it('sends whole prompts for a policy that asks', async () => {
    const policies = { default: { whole_prompts: true } };
    const { post, events } = await bareProxy({ model: { url: (await serve(turn)).url }, policies });
    for (const { messages } of turn) await (await post({ messages, tools })).text();
    expect(linksOf(events)).toEqual([null, null, null, null]);
  });

  it('refers only to the calls that went through the same gateway', async () => {
    const [model, events] = [{ url: (await serve(turn)).url }, []];
    const gateways = [
      await bareProxy({ model }, false, events),
      await bareProxy({ model }, false, events),
    ];
    const headers = { 'x-onpolicy-episode': 'e' };
    for (const [at, { messages }] of turn.entries()) {
      await (await gateways[at % 2]!.post({ messages, tools }, { headers })).text();
    }
    expect(linksOf(events)).toEqual([null, null, 2060, 2460]);
  });
});
