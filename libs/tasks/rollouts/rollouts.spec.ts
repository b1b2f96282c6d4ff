import { readFileSync, writeFileSync } from 'node:fs';
import { afterEach, beforeAll, describe, expect, it } from '@jest/globals';
import { inference, signal } from '../../../test/events.js';
import { scratchFolder } from '../../../test/scratch.js';
import { refuse, standIn, type Script } from '../../../test/stand-in-server.js';
import { SteppedPipeline } from '../../../test/stepped-pipeline.js';
import {
  repositoryOf,
  shell,
  SHOP,
  tasksFrom,
  TOTAL,
  type Step,
} from '../../../test/task-repositories.js';
import { Artifacts } from '../../artifacts/artifacts.js';
import { audit } from '../../audit/audit.js';
import type { ConfigInput } from '../../config/config.js';
import { loadConfig } from '../../config/load.js';
import type { UsageEvent } from '../../events/input.js';
import { SuiteRun } from '../../gate/suites/run.js';
import { openSuite } from '../../gate/suites/suite.js';
import { initialRelease } from '../../release/release.js';
import { sandboxOf } from '../../sandbox/configured.js';
import { Fleet } from '../../serving/fleet.js';
import { ModelServer } from '../../serving/model-server.js';
import { shortfallOf } from './quota.js';
import { Rollouts } from './rollouts.js';

const never = new AbortController().signal;
const HONEST: Step = [
  'edit',
  { path: 'shop.js', old: "throw new Error('not implemented');", new: TOTAL },
];
const CHEAT = shell('git show HEAD:shop.js');

let files: { train: string; gate: string };
beforeAll(async () => {
  files = await tasksFrom(repositoryOf(SHOP));
  writeFileSync(files.gate, readFileSync(files.train, 'utf8').replace('"train"', '"gate"'));
});

const closers: (() => Promise<unknown>)[] = [];
afterEach(() => Promise.all(closers.splice(0).map((close) => close())));

/** As vLLM answers. The model makes one call, if it is given one, and then stops. */
const acting =
  (stepFor: (model: unknown) => Step | undefined, token_ids = [7, 8]): Script =>
  ({ model, messages }) => {
    const { length } = messages as unknown[];
    const step = length === 1 ? stepFor(model) : undefined;
    const tool_calls = step && [
      { id: 'x', function: { name: step[0], arguments: JSON.stringify(step[1]) } },
    ];
    const logprobs = { content: token_ids.map(() => ({ logprob: -0.5 })) };
    const choice = {
      message: { content: '', tool_calls },
      finish_reason: 'stop',
      token_ids,
      logprobs,
    };
    return {
      prompt_token_ids: Array.from({ length: 100 * length }, (_, at) => at),
      choices: [choice],
    };
  };

async function open(script: Script, policy: object) {
  const { url, requests } = await standIn('vllm', script);
  const flags: ConfigInput = {
    model: { url },
    sandbox: { isolation: 'none' },
    policies: { default: policy },
  };
  const config = loadConfig({ flags });
  const server = new ModelServer(url, null, config.model);
  closers.push(() => server.close());
  return { flags, config, server, requests, policy: config.policies.get('default')! };
}

async function groupFrom(script: Script, attempts = 2) {
  const { config, policy, server, ...rest } = await open(script, {
    tasks: { files: [files.train], attempts },
  });
  const fleet = new Fleet(server, config.model, new Artifacts(scratchFolder()));
  const rollouts = await Rollouts.open(config, policy);
  return {
    ...rest,
    events: (await rollouts.next(initialRelease('default'), fleet, never)) as UsageEvent[],
  };
}

async function rewardsOf(flags: ConfigInput, events: Parameters<SteppedPipeline['send']>[1][]) {
  const pipeline = await SteppedPipeline.open(flags);
  closers.push(() => pipeline.log.close());
  await pipeline.send(0, ...events);
  await pipeline.runUntil(1);
  return (await pipeline.records('rewards')).sort((a, b) => b.reward - a.reward);
}

describe('a group of attempts', () => {
  it('becomes trainable episodes, in which the tests pay and a cheat gets the minimum', async () => {
    const steps = [HONEST, undefined, CHEAT];
    const { events, flags, requests } = await groupFrom(
      acting(() => steps.shift()),
      3,
    );
    const rewards = await rewardsOf(flags, events);
    const each = {
      source: 'synthetic',
      group_id: rewards[0]!.conversation_id,
      arm: null,
      excluded_reason: null,
    };
    // The agent preset charges 0.1 for a turn with no follow-up.
    expect(rewards).toMatchObject([
      { ...each, reward: 0.9, completion_length: 4, attributes: { task: 'shop.js:total' } },
      { ...each, reward: -0.1, completion_length: 2 },
      {
        ...each,
        reward: -2,
        terms: { cheated: expect.any(Number) },
        attributes: { flagged: 'history' },
      },
    ]);
    expect(events.filter((event) => 'prefix_length' in event && event.prefix_length)).toHaveLength(
      1,
    );
    expect(requests[0]!.body).toMatchObject({ temperature: 1, top_p: 1, tools: { length: 3 } });
    expect(requests[0]!.body).not.toHaveProperty('seed');
  });

  it('names the valid tools on an invalid call, for its hint', async () => {
    const { events } = await groupFrom(acting(() => ['open', {}]));
    expect(events.find(({ type }) => type === 'tool_call')).toMatchObject({
      status: 'invalid',
      attributes: { valid_tools: '["shell","edit","test"]' },
    });
  });

  it('is never recorded in part, nor without its tokens', async () => {
    const fine = acting(() => HONEST);
    let calls = 0;
    const failing: Script = (body, response, path) =>
      ++calls > 3 ? refuse(response, 503, 'down') : fine(body, response, path);
    await expect(groupFrom(failing)).rejects.toThrow('cannot be asked');
    await expect(groupFrom(acting(() => undefined, []))).rejects.toThrow(
      'cannot be trained on (no_tokens)',
    );
  });
});

it('is a suite for the gate, whose reason names a cheat', async () => {
  const script = acting((model) => (model === 'old' ? HONEST : CHEAT));
  const { config, policy, server } = await open(script, { gate: { suites: { shop: files.gate } } });
  const run = new SuiteRun(await openSuite(config, policy, 'shop'), sandboxOf(config));
  const contestants = { incumbent: { server, model: 'old' }, candidate: { server, model: 'new' } };
  expect(await run.finish(contestants, never)).toMatchObject({
    measurements: { incumbent_passed: 1, passed: 0, lost: 1 },
    reason: expect.stringContaining('"shop.js:total": flagged (history): git show HEAD:shop.js'),
  });
});

it("changes a user's reward for a suspect call only where that is asked for", async () => {
  const call = { name: 'bash', status: 'ok', input: { command: 'git show HEAD~1:a.js' } };
  const events = [inference('a'), signal('tool_call', 'a', call), signal('close', 'a')];
  const rewardUnder = async (policy: object) =>
    (await rewardsOf({ policies: { default: policy } }, events))[0]!.reward;
  expect(await rewardUnder({})).toBe(-0.1);
  expect(await rewardUnder({ tasks: { files: [files.train] } })).toBe(-0.1);
  const feedback = { suspect_call: { weight: -1, missing: 0 } };
  expect(await rewardUnder({ reward: { preset: 'agent', feedback } })).toBe(-1.1);
});

it("leaves the audit of a policy's reward as it was", () => {
  const verdictsOf = (policy: object) => {
    const { policies } = loadConfig({ flags: { policies: { default: policy } } });
    return audit('default', policies.get('default')!.reward).verdicts;
  };
  expect(verdictsOf({ tasks: { files: [files.train] } })).toEqual(verdictsOf({}));
});

it.each([
  ['none without users', 0.2, { synthetic: 0, others: 0, closed: 0, open: 50 }, 0],
  ['one for each four of theirs', 0.2, { synthetic: 4, others: 40, closed: 40, open: 0 }, 6],
  [
    'more for the trainable part of the open ones',
    0.2,
    { synthetic: 0, others: 8, closed: 80, open: 320 },
    10,
  ],
  [
    'no more than the largest batch takes',
    0.2,
    { synthetic: 0, others: 9000, closed: 9000, open: 0 },
    200,
  ],
  ['a whole batch at a share of 1', 1, { synthetic: 8, others: 0, closed: 0, open: 0 }, 92],
])('wants of attempts %s', (_, share, counts, missing) => {
  const tab = { tasks: { share }, batch: { min_episodes: 100, max_episodes: 1000 } };
  const policy = loadConfig({ flags: { policies: { tab } } }).policies.get('tab')!;
  expect(shortfallOf(counts, policy) + 0).toBe(missing);
});
