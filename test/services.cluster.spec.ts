// Each service in its own process, on Kafka, a registry and S3. The tests run in order, on one cluster.
import { readFileSync } from 'node:fs';
import { afterAll, beforeAll, describe, expect, it } from '@jest/globals';
import { startS3, type LocalS3 } from '../infra/s3/local-s3.js';
import { packagePath } from '../libs/package/paths.js';
import { connectRegistry } from '../libs/registry/registry.js';
import { sum } from '../libs/stats/sum.js';
import type { CheckpointRow } from '../load-tests/tab/scenario.js';
import { startChatServer } from './chat-server.js';
import { startCluster, type Cluster } from './cluster.js';
import { LONG } from './long.js';
import { EVERYTHING } from './digest.js';
import { completion, signal } from './events.js';
import { eventually } from './eventually.js';
import { testRegistry, type TestRegistry } from './schema-registry.js';
import { scratchFolder } from './scratch.js';

/** The short form takes every step of the loop, but has too few episodes to show a gain. */
const [CYCLES, EPISODES] = LONG ? [4, 1024] : [1, 128];
const NEXT = `tab-000${CYCLES + 1}`;

let s3: LocalS3;
let registry: TestRegistry;
let cluster: Cluster;

beforeAll(async () => {
  s3 = await startS3({ folder: scratchFolder() });
  registry = await testRegistry();
  // Apicurio's in-memory store deadlocks when several processes register a schema at once.
  await connectRegistry({ url: registry.url });
  const bucket = Object.entries(s3.settings).map(([key, value]) => [
    `ONPOLICY_ARTIFACTS__S3__${key.toUpperCase()}`,
    String(value),
  ]);
  cluster = await startCluster([], {
    ...Object.fromEntries(bucket),
    ONPOLICY_REGISTRY__URL: registry.url,
    // Each partition has inserts of its own. The chaos test keeps the compose file's six.
    ONPOLICY_LOG__PARTITIONS: '2',
    ONPOLICY_POLICIES__TAB__BATCH__MIN_EPISODES: String(EPISODES),
    ONPOLICY_POLICIES__TAB__CANARY__MIN_UNITS: '10',
    // To rule out a harm takes a canary more requests than the batch that it follows.
    ONPOLICY_POLICIES__TAB__CANARY__MARGINS__REWARD: 'off',
    ONPOLICY_POLICIES__TAB__CANARY__MARGINS__LATENCY: 'off',
    // So that the demo's last round alone fills a batch.
    ONPOLICY_POLICIES__TAB__CANARY__HOLDBACK: '0',
    ONPOLICY_LOG__KAFKA__TOPIC_PREFIX: 'team.rl.',
    ONPOLICY_LOG__KAFKA__GROUP_PREFIX: 'team-rl-',
  });
  // The trainer shares no folder with the controller, so batches and adapters must pass through S3.
  await cluster.up((name) =>
    name === 'trainer' ? { ONPOLICY_ARTIFACTS__FOLDER: scratchFolder() } : {},
  );
});
afterAll(() => Promise.all([cluster?.stop(), s3?.stop(), registry?.stop()]));

const post = (path: string, body: unknown) =>
  fetch(cluster.urlOf('gateway') + path, { method: 'POST', body: JSON.stringify(body) });

describe('separate services', () => {
  let episodes = 0;
  let promotions = 0;

  it('go round the loop in the demo', async () => {
    const size = ['--cycles', `${CYCLES}`, '--episodes', `${EPISODES}`];
    const url = cluster.urlOf('gateway');
    const { code, stdout, stderr } = await cluster.run('demo', '--url', url, ...size, '--json');
    expect([code, stderr]).toEqual([0, expect.stringContaining(`Promoted ${CYCLES} of ${CYCLES}`)]);
    const rows = stdout
      .trimEnd()
      .split('\n')
      .map((line) => JSON.parse(line) as CheckpointRow);
    const [first, last] = [rows[0]!, rows.at(-1)!];
    const noise = 4 * last.reward_standard_error;
    if (LONG) expect(last.reward).toBeGreaterThan(Math.max(0, first.reward) + noise);
    promotions = rows.length - 1;
    // How many requests a canary takes to decide varies.
    episodes = (await cluster.client.rows<{ n: number }>('SELECT count() AS n FROM episodes'))[0]!
      .n;
    expect(episodes).toBeGreaterThanOrEqual(sum(rows.map(({ requests }) => requests)));
  });

  it('serve the live checkpoint again after the sampler has forgotten it', async () => {
    // The demo's last round fills another batch, whose canary then has no users.
    await eventually(async () =>
      expect((await cluster.client.status()).policies[1]).toMatchObject({ phase: 'canary' }),
    );
    const promotion = await cluster.client.operate('tab', { action: 'promote', reason: 'a test' });
    expect(promotion.live).toBe(NEXT);
    promotions++;
    await cluster.processes.get('sampler')!.end('SIGKILL');
    await cluster.start('sampler');
    await eventually(async () => {
      const answer = await post('/v1/completions', {
        model: 'tab',
        prompt: 'const',
        max_tokens: 1,
      });
      // A call that fails is an episode too.
      episodes++;
      await cluster.client.send([signal('close', answer.headers.get('x-onpolicy-episode')!)]);
      expect(answer.status).toBe(200);
      expect(answer.headers.get('x-onpolicy-checkpoint')).toBe(NEXT);
    });
  });

  it('pass doctor, which names a part that is wrong', async () => {
    for (const args of [[], ['--url', cluster.urlOf('gateway')]]) {
      const { code, stdout } = await cluster.run('doctor', ...args);
      expect([code, stdout]).toEqual([0, expect.stringMatching(/team\.rl\.usage/)]);
    }
    const wrong = await cluster.runWith({ ONPOLICY_WAREHOUSE__PASSWORD: 'wrong' }, 'doctor');
    expect(wrong).toMatchObject({ code: 1, stdout: expect.stringMatching(/error +warehouse/) });
  });

  it('report every metric that an alert rule reads', async () => {
    await cluster.client.send([
      ...completion('m', 'accepted'),
      signal('feedback', 'm', { name: 'n', value: 1 }),
    ]);
    await cluster.client.settle();
    await eventually(async () => {
      expect(await cluster.metric('rewarder', 'onpolicy_rewards_total')).toEqual([episodes + 1]);
    });
    expect(await cluster.metric('rewarder', 'onpolicy_stray_events_total{outcome="late"}')).toEqual(
      [1],
    );
    expect(await cluster.metric('rewarder', 'onpolicy_open_episodes')).toEqual([0, 0]);
    expect(await cluster.metric('scorer', 'onpolicy_lag_records')).toHaveLength(2);
    expect(await cluster.metric('controller', 'onpolicy_cycle_seconds_count')).toEqual([
      promotions,
    ]);

    const exposition = await (await fetch(`${cluster.urlOf('controller')}/metrics`)).text();
    const rules = readFileSync(packagePath('infra/alerts.yml'), 'utf8');
    for (const [metric] of rules.matchAll(/onpolicy_\w+/g)) expect(exposition).toContain(metric);
  });

  it("follow a chat across gateways, and take a judge's late verdict in by rescoring", async () => {
    const chat = async (url: string, ...contents: string[]) => {
      const messages = contents.map((content, at) => ({
        role: at % 2 ? 'assistant' : 'user',
        content,
      }));
      const body = JSON.stringify({
        model: 'default',
        messages,
        user: 'u',
        max_tokens: 4,
        seed: 1,
      });
      const response = await fetch(`${url}/v1/chat/completions`, { method: 'POST', body });
      const { choices } = (await response.json()) as {
        choices: [{ message: { content: string } }];
      };
      const header = (name: string) => response.headers.get(`x-onpolicy-${name}`)!;
      return {
        said: choices[0].message.content,
        id: header('episode'),
        conversation_id: header('conversation'),
      };
    };
    const { said, id, conversation_id } = await chat(cluster.urlOf('gateway'), 'sort it');
    await cluster.client.settle();
    const other = await cluster.startExtra('gateway', {});
    await chat(other.url, 'sort it', said, 'that is wrong').finally(() => other.end('SIGTERM'));
    await cluster.client.send([signal('close', id, { conversation_id })]);

    const model = await startChatServer(() => '{"dissatisfied": 0.75}');
    const judge = await cluster.startExtra('judge', {
      ONPOLICY_JUDGE__URL: model.url,
      ONPOLICY_JUDGE__MODEL: 'm',
    });
    try {
      await eventually(async () => {
        expect((await cluster.client.explain(id)).timeline).toMatchObject([
          { type: 'inference' },
          { type: 'follow_up', text: 'that is wrong', placement: 'counted' },
          ...Array.from({ length: 2 }, () => ({})),
        ]);
      });
    } finally {
      await Promise.all([judge.end('SIGTERM'), model.stop()]);
    }

    await cluster.client.settle();
    expect(await cluster.client.rescore({ policy: 'tab' })).toMatchObject([
      { episodes: episodes + 1, changed: 0, revisions: 0 },
    ]);
    const reward = { minimum: -9, feedback: { judge_dissatisfied: { weight: -2, missing: 0 } } };
    await cluster.client.rescore({ reward, apply: true });
    expect(await cluster.client.explain(id)).toMatchObject({
      reward: -1.5,
      revisions: [{ revision: 0 }, { revision: 1 }],
      terms: [{ weight: -2, value: 0.75 }],
    });
  });

  it('answer 503 while Kafka is down, acknowledge nothing, and recover alone', async () => {
    await cluster.brokers[0]!.stop('SIGKILL');
    for (const episode of ['refused-1', 'refused-2']) {
      const response = await post('/v1/events', completion(episode, 'accepted'));
      expect([response.status, response.headers.get('retry-after')]).toEqual([503, '1']);
    }
    expect((await fetch(`${cluster.urlOf('gateway')}/ready`)).status).toBe(503);
    expect((await fetch(`${cluster.urlOf('gateway')}/health`)).status).toBe(200);
    expect(await cluster.metric('scorer', 'onpolicy_log_up')).toEqual([0]);

    await cluster.brokers[0]!.start();
    await eventually(async () => {
      expect((await post('/v1/events', completion('after', 'accepted'))).status).toBe(202);
    });
    await eventually(async () => {
      const rows = await cluster.client.rows(
        "SELECT reward FROM episodes WHERE episode_id = 'after'",
      );
      expect(rows).toEqual([{ reward: 0.75 }]);
    });
  });

  it('have a deleted warehouse rebuilt to identical rows by one command', async () => {
    await cluster.client.settle();
    const before = await cluster.client.rows(EVERYTHING);
    expect(before).toContainEqual(expect.objectContaining({ name: 'batches', rows: CYCLES + 1 }));
    await cluster.clickHouse.drop();
    await expect(cluster.client.rows(EVERYTHING)).rejects.toThrow();
    expect(await cluster.run('rebuild')).toMatchObject({ code: 0 });
    expect(await cluster.client.rows(EVERYTHING)).toEqual(before);
  });

  it('log JSON, and stop cleanly on SIGTERM', async () => {
    for (const [name, { end, logs }] of cluster.processes) {
      expect([name, (await fetch(`${cluster.urlOf(name)}/health`)).status]).toEqual([name, 200]);
      expect([name, await end('SIGTERM')]).toEqual([name, 0]);
      for (const line of logs().split('\n').filter(Boolean)) {
        expect(JSON.parse(line)).toMatchObject({
          level: expect.any(String),
          msg: expect.any(String),
        });
      }
    }
  });
});
