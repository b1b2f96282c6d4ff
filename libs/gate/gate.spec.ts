import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, beforeAll, beforeEach, describe, expect, it } from '@jest/globals';
import { eventually } from '../../test/eventually.js';
import { ReleaseStory } from '../../test/release-events.js';
import { scratchFolder } from '../../test/scratch.js';
import { loadConfig } from '../config/load.js';
import { trialOf } from '../release/release.js';
import { ModelServer } from '../serving/model-server.js';
import { modelSettings } from '../serving/settings.js';
import { Gate } from './gate.js';
import { unknownEstimate } from './off-policy/assess.js';
import { unlessDropped } from './unless-dropped.js';
import type { Finding } from './verdict.js';

type Body = { model: string; prompt?: string; messages?: { content: string }[]; seed?: number };

const never = new AbortController().signal;
const CANDIDATE = 'tab-0001';
const TASKS = Array.from({ length: 10 }, (_, at) => ({ prompt: `${at}`, match: { equals: 'ok' } }));

/** A text is the model's answer, a number is a status, and null never answers. */
let reply: (body: Body) => string | number | null;
let requests: Body[];
let probe: Finding;
let story: ReleaseStory;
let server: ModelServer;

const http = createServer(async (request, response) => {
  if (request.method !== 'POST') return void response.writeHead(404).end();
  const body = (await json(request)) as Body;
  requests.push(body);
  const given = reply(body);
  if (typeof given === 'number') response.writeHead(given).end('refused');
  if (typeof given !== 'string') return;
  const choice = body.messages ? { message: { content: given } } : { text: given };
  response.end(JSON.stringify({ choices: [choice] }));
});

beforeAll(async () => {
  await once(http.listen(0, '127.0.0.1'), 'listening');
  const { port } = http.address() as AddressInfo;
  server = new ModelServer(`http://127.0.0.1:${port}`, null, modelSettings.parse({}));
});
afterAll(async () => {
  await server.close();
  http.close().closeAllConnections();
});
beforeEach(() => {
  [reply, requests] = [() => 'ok', []];
  probe = { verdict: 'pass', reason: 'loaded' };
  story = new ReleaseStory().seal().publish();
});

function open(tasks: object[] | null, { mode = 'release', suite = {}, ...flags }: Options = {}) {
  const file = join(scratchFolder(), 'suite.jsonl');
  writeFileSync(file, (tasks ?? []).map((task) => JSON.stringify(task)).join('\n'));
  const gate = tasks ? { suites: { s: { file, ...suite } } } : {};
  const config = loadConfig({ flags: { policies: { tab: { gate } }, ...flags } });
  return Gate.open(
    config,
    { ...config.policies.get('tab')!, mode },
    {
      fleet: { prepare: () => Promise.resolve(probe), locate: (_, model) => ({ server, model }) },
      offPolicy: { estimate: () => Promise.resolve(unknownEstimate('none')) },
    },
  );
}
type Options = { mode?: 'train' | 'release'; suite?: object; [flag: string]: unknown };

/** The checks that it made, each with its verdict. */
async function evaluate(gate: Gate | Promise<Gate>) {
  const made: string[] = [];
  for (const opened = await gate; opened.hasWork(story.state);) {
    const event = await opened.checkNext(story.state, never);
    story.add(event);
    made.push(`${event.check} ${event.verdict}`);
  }
  return made.join(', ');
}
const resultOf = (check: string) => trialOf(story.state)!.checks[check]!;

describe('the gate', () => {
  it('says so when it has no suite', async () => {
    expect(await evaluate(open(null))).toBe('kl pass, probe pass, off_policy unknown, gate pass');
    expect(resultOf('gate').reason).toMatch(/^KL from base .*the gate is KL and the monitors$/);
  });

  it('loads nothing in train mode, and probes once the mode is release', async () => {
    const inTraining = await evaluate(open(null, { mode: 'train' }));
    expect(inTraining).toBe('kl pass, off_policy unknown, gate pass');
    expect(await evaluate(open(null))).toBe('probe pass');
  });

  it('runs suites in train mode too, and goes on from the first missing check', async () => {
    story.judge('kl');
    expect(await evaluate(open(TASKS, { mode: 'train' }))).toBe(
      'probe pass, suite:s unknown, off_policy unknown, gate pass',
    );
    expect(resultOf('gate').reason).not.toContain('no suite');
  });

  it.each([
    [9, 'kl fail, gate fail'],
    [null, 'kl unknown, gate unknown'],
  ])('ends early, and rejects, on a KL of %s', async (kl, checks) => {
    story = new ReleaseStory().seal().publish({ kl });
    expect(await evaluate(open(TASKS))).toBe(checks);
    expect([story.step.type, requests]).toEqual(['reject', []]);
  });

  it('ends at a failed probe', async () => {
    probe = { verdict: 'fail', reason: 'ignored' };
    expect(await evaluate(open(TASKS))).toBe('kl pass, probe fail, gate fail');
    expect(resultOf('gate').reason).toBe('ignored');
  });

  it('keeps the failure of a suite that has since left the configuration', async () => {
    story.judge('kl').judge('probe').judge('suite:old', 'fail');
    expect(await evaluate(open(null))).toBe('gate fail');
  });

  it('asks a proposed model for neither KL nor an estimate', async () => {
    const proposal = { policy: 'tab', checkpoint: 'big', url: server.url, model: null };
    story = new ReleaseStory().add({ type: 'model_proposed', ...proposal, reason: 'r', at: 0 });
    expect(await evaluate(open(TASKS))).toBe('probe pass, suite:s unknown, gate pass');
  });
});

describe('a suite', () => {
  it('fails a regression, in which errors count, on the same requests to both', async () => {
    const answers: Record<string, string | number> = {
      0: 400,
      1: 500,
      8: 'ok',
      9: 'ok',
      Hello: '',
    };
    reply = ({ model, prompt }) => (model === CANDIDATE ? (answers[prompt!] ?? 'no') : 'ok');
    expect(await evaluate(open(TASKS))).toBe('kl pass, probe pass, suite:s fail, gate fail');
    expect(resultOf('suite:s').measurements).toMatchObject({ passed: 2, lost: 8, errors: 2 });
    expect(resultOf('gate').reason).toMatch(/passed 2 of 10 .*"line 1": .* answered 400/);
    const [first, second] = requests.filter(({ prompt }) => prompt === '5');
    expect(first).toEqual({ model: 'base', prompt: '5', temperature: 0, seed: expect.any(Number) });
    expect(second).toEqual({ ...first, model: CANDIDATE });
  });

  it('does not hold a passing fault against a model', async () => {
    reply = () => (requests.length === 2 ? 503 : 'ok');
    await evaluate(open(TASKS, { suite: { concurrency: 1 } }));
    expect(resultOf('suite:s').measurements).toMatchObject({ passed: 10, errors: 0 });
  });

  it.each([503, 404, 400, 429, null])(
    'waits out a server that gives %s, and goes on',
    async (down) => {
      const timeout = down === null ? '500ms' : '1m';
      const gate = await open(TASKS, { suite: { concurrency: 1, timeout } });
      reply = () => (requests.length > 9 ? down : 'ok');
      await expect(evaluate(gate)).rejects.toThrow('cannot be asked');
      [reply, requests] = [() => 'ok', []];
      expect(await evaluate(gate)).toBe('suite:s unknown, off_policy unknown, gate pass');
      expect(requests.map(({ prompt }) => prompt)).not.toContain('0');
      expect(resultOf('suite:s').measurements).toMatchObject({ passed: 10, errors: 0 });
    },
  );

  it.each([404, 502, 503])('holds against no model the %s of one replica in two', async (down) => {
    const gate = await open(TASKS, { suite: { concurrency: 1 } });
    // A balancer that takes the two in turn gives every trivial request to the healthy one.
    reply = ({ model, prompt }) => (model === CANDIDATE || prompt === 'Hello' ? 'no' : down);
    await expect(evaluate(gate)).rejects.toThrow('base cannot be asked');
    reply = ({ model }) => (model === CANDIDATE ? 'no' : 'ok');
    expect(await evaluate(gate)).toBe('suite:s fail, gate fail');
  });

  it('fails a candidate of which no task could be graded, though the incumbent did no better', async () => {
    reply = ({ prompt }) => (prompt === 'Hello' ? '' : 400);
    expect(await evaluate(open(TASKS))).toBe('kl pass, probe pass, suite:s fail, gate fail');
    expect(resultOf('gate').reason).toMatch(/no task could be graded.* answered 400/);
  });

  it('fails a proposed model that lacks the route of a task', async () => {
    probe.measurements = { completions: 0, 'chat/completions': 1 };
    reply = ({ model }) => (model === CANDIDATE ? 404 : 'ok');
    expect(await evaluate(open(TASKS))).toBe('kl pass, probe pass, suite:s fail, gate fail');
    expect(resultOf('gate').reason).toContain('"line 1" needs /v1/completions');
  });

  it('grades by a command, which is refused with no sandbox', async () => {
    const tasks = [
      { prompt: 'a', command: { run: 'grep -q ok answer.txt' } },
      {
        prompt: 'b',
        command: { run: 'sh t', files: { t: '{{answer}}\necho end' }, prints: 'end' },
      },
      { prompt: 'c', command: { run: 'sleep 600', timeout: '20ms' } },
    ];
    const bubblewrap = join(scratchFolder(), 'absent');
    await expect(open(tasks, { sandbox: { bubblewrap } })).rejects.toThrow('commands are refused');
    reply = ({ model }) => (model === CANDIDATE ? 'exit 0' : '# ok');
    await evaluate(open(tasks, { sandbox: { isolation: 'none' } }));
    const counts = { passed: 0, incumbent_passed: 2, errors: 1, incumbent_errors: 1 };
    expect(resultOf('suite:s').measurements).toMatchObject(counts);
  });

  it('grades by a judge, once for the same answer, and waits out its outage', async () => {
    const tasks = ['same', 'worse', 'odd'].map((prompt) => ({ prompt, judge: { criterion: 'c' } }));
    const gate = await open(tasks, { judge: { url: server.url, model: 'judge' } });
    reply = ({ model }) => (model === 'judge' ? 503 : 'good');
    await expect(evaluate(gate)).rejects.toThrow('the judge answered 503');

    requests = [];
    reply = ({ model, prompt, messages }) => {
      if (model !== 'judge') return model === CANDIDATE && prompt !== 'same' ? prompt! : 'good';
      const { answer } = JSON.parse(messages![1]!.content) as { answer: string };
      return answer === 'odd' ? 'Hm.' : JSON.stringify({ pass: answer === 'good' });
    };
    await evaluate(gate);
    const counts = { passed: 1, incumbent_passed: 3, errors: 1 };
    expect(resultOf('suite:s').measurements).toMatchObject(counts);
    expect(requests.filter(({ model }) => model === 'judge')).toHaveLength(5);
  });

  it('waits for a judge that refuses everything, but not for one that chokes on an answer', async () => {
    const tasks = ['fine', 'poison'].map((prompt) => ({ prompt, judge: { criterion: 'c' } }));
    const gate = await open(tasks, { judge: { url: server.url, model: 'judge' } });
    reply = ({ model }) => (model === 'judge' ? 400 : 'good');
    await expect(evaluate(gate)).rejects.toThrow('the judge answered 400');
    reply = ({ model, prompt, messages }) => {
      if (model !== 'judge') return model === CANDIDATE ? prompt! : 'good';
      return messages!.at(-1)!.content.match(/"answer": ?"poison"/) ? 500 : '{"pass": true}';
    };
    await evaluate(gate);
    const counts = { passed: 1, incumbent_passed: 2, errors: 1 };
    expect(resultOf('suite:s').measurements).toMatchObject(counts);
  });

  it('is given up when its candidate is rolled back', async () => {
    story.judge('kl').judge('probe');
    const gate = await open(TASKS, { suite: { concurrency: 1, timeout: '1h' } });
    const release = story.state;
    const releases = { of: () => story.state, catchUp: () => sleep(5) };
    reply = () => null;
    const work = unlessDropped(releases, release, never, (until) => gate.checkNext(release, until));
    await eventually(() => expect(requests).toHaveLength(1));
    story.request('rollback', CANDIDATE).control();
    expect([await work, requests.length]).toEqual([null, 1]);
  });
});
