import { execFile, spawn, type ChildProcess } from 'node:child_process';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { afterAll, beforeAll, describe, expect, it } from '@jest/globals';
import OpenAI from 'openai';
import { pino } from 'pino';
import { findOrInstall } from '../infra/conda.js';
import { freePorts } from '../infra/free-ports.js';
import { loadTokenizer } from '../libs/model/tokenizer.js';
import { packagePath } from '../libs/package/paths.js';
import type { Inference } from '../libs/records/types.js';
import { startSampler, type Sampler } from '../services/sampler/sampler.js';
import { DocExamples } from './doc-examples.js';
import { eventually } from './eventually.js';
import { TINY_CODE } from './model-fixtures.js';
import { runPipeline, type RunningPipeline } from './running-pipeline.js';
import { scratchFolder } from './scratch.js';
import { scriptedModel } from './scripted-model.js';

const VENV = packagePath('.cache', 'python-proxy');
const python = join(VENV, 'bin', 'python');
const run = async (command: string, ...args: string[]) =>
  (await promisify(execFile)(command, args, { cwd: packagePath('test', 'python') })).stdout;

beforeAll(async () => {
  await run('python3', '-m', 'venv', VENV);
  await run(python, '-m', 'pip', 'install', '--quiet', '-r', 'requirements.txt');
});

describe("OpenAI's client for Python", () => {
  let pipeline: RunningPipeline;
  beforeAll(async () => {
    const call = ['<tool_call>', '{"name": "read", "arguments": {}}', '</tool_call>'];
    const { dir } = await scriptedModel(['Let me look.', ...call]);
    pipeline = await runPipeline({ model: { source: dir } });
  });
  afterAll(() => pipeline.stop());

  it('chats, calls tools, completes and streams', async () => {
    expect(JSON.parse(await run(python, 'openai_client.py', pipeline.url))).toEqual({
      call: 'read',
      streamed_text: 'Let me look.',
      streamed_calls: ['read'],
      streamed_tokens: 5,
      texts: ['Let me look.', 'Let me look.'],
      streamed_texts: ['Let me look.', 'Let me look.'],
      models: ['default', 'tab'],
      refusal: expect.stringContaining('top_p'),
    });
    const sql = `SELECT groupArray(completion_tokens) AS tokens FROM inferences
                 WHERE user_id = 'python' GROUP BY episode_id`;
    const tokens = [2048, 2049, 2050, 2051, 0];
    expect(await pipeline.query(sql)).toEqual([{ tokens: [tokens, tokens] }]);
  });

  it("runs the page's example", async () => {
    const page = new DocExamples('docs/proxy.md');
    expect(await page.run('from openai', { url: pipeline.url, python })).toContain('Let me look.');
    expect(page.unrun(['python'])).toEqual([]);
  });
});

describe('llama-server', () => {
  const prompt = 'function add(a, b) {\n  return';
  const messages = [{ role: 'user' as const, content: 'add é' }];
  const CHAT_PROMPT = '<|im_start|>user\nadd é<|im_end|>\n<|im_start|>assistant\n';
  let server: ChildProcess;
  let url: string;
  let sampler: Sampler;
  let pipeline: RunningPipeline;
  let client: OpenAI;

  beforeAll(async () => {
    const gguf = join(scratchFolder(), 'tiny-code.gguf');
    await run(python, 'make_gguf.py', TINY_CODE, gguf);
    const [port] = await freePorts(1);
    url = `http://127.0.0.1:${port}`;
    const flags = `--host 127.0.0.1 --port ${port} --threads 1 --parallel 2 --ctx-size 2048 --jinja`;
    const program = await findOrInstall('llama-server', 'llama.cpp');
    server = spawn(program, ['--model', gguf, ...flags.split(' ')], { stdio: 'ignore' });
    await eventually(async () => expect((await fetch(`${url}/health`)).status).toBe(200));
    sampler = await startSampler({
      modelDir: TINY_CODE,
      port: 0,
      logger: pino({ enabled: false }),
    });
    const exploring = { explore: { share: 1, temperature: 0.7 } };
    pipeline = await runPipeline({ model: { url }, policies: { exploring } });
    client = new OpenAI({ baseURL: `${pipeline.url}/v1`, apiKey: 'none', maxRetries: 0 });
  });
  afterAll(async () => {
    server?.kill();
    await pipeline?.stop();
    await sampler?.stop();
  });

  /** Makes a call, and returns the text of each choice with what was recorded of it. */
  async function ask(request: Record<string, unknown>) {
    const body = {
      model: 'default',
      max_tokens: 6,
      seed: 1,
      user: crypto.randomUUID(),
      ...request,
    };
    const path = request.messages ? '/chat/completions' : '/completions';
    const reply = await client.post(path, { body, stream: request.stream === true });
    const texts: string[] = [];
    for await (const { choices } of (request.stream
      ? reply
      : [reply]) as Iterable<OpenAI.Completion>) {
      for (const choice of choices) {
        const { content } = Reflect.get(choice, 'delta') ?? Reflect.get(choice, 'message') ?? {};
        texts[choice.index] = (texts[choice.index] ?? '') + (choice.text ?? content ?? '');
        if (!request.logprobs) expect(choice.logprobs ?? null).toBeNull();
      }
    }
    const sql = `SELECT * FROM inferences WHERE user_id = '${body.user}' ORDER BY episode_id`;
    return { texts, recorded: (await pipeline.query(sql)) as unknown as Inference[] };
  }

  const post = async (address: string, body: object) =>
    (
      await fetch(address, {
        method: 'POST',
        headers: { 'content-type': 'application/json' },
        body: JSON.stringify(body),
      })
    ).json();

  const tools = [{ type: 'function', function: { name: 'read', parameters: { type: 'object' } } }];
  it.each([
    ['a completion', { prompt }],
    ['a streamed completion', { prompt, stream: true }],
    ['a chat', { messages }],
    ['a streamed chat', { messages, stream: true, max_tokens: 3 }],
    ['a streamed chat with tools', { messages, stream: true, max_tokens: 3, tools }],
    ['two choices', { prompt, n: 2 }],
    ['two streamed choices', { prompt, n: 2, stream: true }],
  ])('gives the exact tokens of %s', async (_, request: Record<string, unknown>) => {
    const { texts, recorded } = await ask(request);
    const tokenizer = await loadTokenizer(TINY_CODE);
    expect(recorded).toHaveLength(Number(request.n ?? 1));
    for (const [index, inference] of recorded.entries()) {
      const { prompt_tokens, completion_tokens, logprobs } = inference;
      expect(prompt_tokens).toEqual(tokenizer.encode(request.prompt ? prompt : CHAT_PROMPT));
      // Its own route, with the same dice, lists the tokens that it drew.
      const n_predict = request.max_tokens ?? 6;
      const own = { prompt: prompt_tokens, n_predict, seed: 1 + index, return_tokens: true };
      expect(await post(`${url}/completion`, own)).toMatchObject({
        tokens: completion_tokens,
        content: texts[index],
      });
      expect(logprobs).toHaveLength(completion_tokens.length);
      expect(inference).toMatchObject({
        untrainable: null,
        logprobs_mode: 'processed',
        sampling: { temperature: 0.8, top_k: 40, top_p: 0.95, min_p: 0.05 },
      });
    }
  });

  it.each([
    ['processed', { model: 'exploring', temperature: 0 }, 0.7],
    ['raw', { logprobs: 1, temperature: 0.5 }, 1],
  ])(
    "gives %s logprobs, which are the sampler's on the same weights",
    async (mode, request, temperature) => {
      // After so long a list, each likely token is among the sampler's first twenty.
      const list = {
        prompt: "const a = require('a');\nconst b = require('b');\nconst c =",
        max_tokens: 1,
      };
      const { recorded } = await ask({ ...list, ...request, n: 2 });
      const peer = { ...list, temperature, logprobs: 20, return_token_ids: true };
      const { choices } = (await post(`${sampler.url}/v1/completions`, peer)) as OpenAI.Completion;
      const top = choices[0]!.logprobs!.top_logprobs![0]!;
      const listed = recorded.filter(({ completion_text }) => completion_text! in top);
      expect(listed.length).toBeGreaterThan(0);
      for (const { logprobs_mode, logprobs, completion_text } of listed) {
        expect([logprobs_mode, logprobs]).toEqual([
          mode,
          [expect.closeTo(top[completion_text!]!, 1)],
        ]);
      }
    },
  );

  it.each([{}, { logprobs: true }])(
    'gives the last token of a streamed chat as it does unstreamed, with %j',
    async (settings) => {
      const request = { messages, top_k: 1, max_tokens: 99, ...settings };
      const [whole] = (await ask(request)).recorded;
      expect(whole!.completion_tokens.at(-1)).toBe(0);
      expect((await ask({ ...request, stream: true })).recorded).toMatchObject([
        {
          untrainable: null,
          completion_tokens: whole!.completion_tokens,
          logprobs: whole!.logprobs.map((logprob) => expect.closeTo(logprob, 2)),
        },
      ]);
    },
  );

  it.each([
    ["a stop string's tokens", { prompt, stop: [' !=='] }],
    [
      "a streamed chat's stop string",
      { messages, stream: true, grammar: 'root ::= "a b c"', stop: ['b c'] },
    ],
    ['the tokens that split a character', { prompt, grammar: 'root ::= "日本"', max_tokens: 9 }],
  ])('is caught leaving out %s', async (_, request) => {
    expect((await ask(request)).recorded).toMatchObject([{ untrainable: 'misaligned_tokens' }]);
  });

  it('has its refusal passed on', async () => {
    await expect(ask({ prompt: prompt.repeat(200), stream: true })).rejects.toMatchObject({
      status: 400,
      type: 'exceed_context_size_error',
    });
  });

  it('passes doctor, but for adapters', async () => {
    const findings = (await pipeline.client.doctor()).filter(({ subject }) =>
      /^model/.test(subject),
    );
    expect(findings.map(({ level }) => level)).toEqual(['ok', 'ok', 'ok', 'warning']);
    expect(findings[0]!.message).toContain('llama.cpp dialect');
  });
});
