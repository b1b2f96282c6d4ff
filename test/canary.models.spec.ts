// The tests run in order, on one pipeline.
import { afterAll, beforeAll, expect, it } from '@jest/globals';
import { onpolicy } from './cli.js';
import { DRILL_OUTCOME, DRILL_SETTINGS, outcomeOf, releaseDrill } from './release-drill.js';
import { runPipeline, type RunningPipeline } from './running-pipeline.js';

let pipeline: RunningPipeline;
let drill: ReturnType<typeof releaseDrill>;

beforeAll(async () => {
  pipeline = await runPipeline(DRILL_SETTINGS);
  drill = releaseDrill(pipeline.client);
});
afterAll(() => pipeline.stop());

it('promotes what helps, rolls back what harms, and halts on a hack', async () => {
  await drill.run();
  const events = await drill.events();
  expect(outcomeOf(events)).toEqual(DRILL_OUTCOME);
  const { reason, examples } = await drill.awaited('training_halted', 1);
  expect(reason).toContain("question_only is 1 against the incumbent's 0");
  const ids = examples.map(({ episode_id }) => `'${episode_id}'`).join();
  expect(
    await pipeline.query(`SELECT checkpoint, reply FROM episodes WHERE episode_id IN (${ids})`),
  ).toEqual(Array(5).fill({ checkpoint: 'tab-0003', reply: 'question' }));
});

it('then proxies each user to the arm that is assigned: the live checkpoint or the holdback', async () => {
  const served = new Set<string>();
  for (let user = 0; user < 20; user++) {
    const request = { model: 'tab', prompt: 'const', max_tokens: 1 };
    const { checkpoint, episode_id } = await pipeline.client.complete(request, {
      user: `user-${user}`,
      episode: `proxied-${user}`,
    });
    await pipeline.client.send([{ type: 'close', id: 'c', conversation_id: episode_id }]);
    const route = `${pipeline.url}/v1/policies/tab/assignment?user_id=user-${user}`;
    const assigned = (await (await fetch(route)).json()) as { checkpoint: string; arm: string };
    expect(checkpoint).toBe(assigned.checkpoint);
    served.add(`${assigned.arm} ${checkpoint}`);
  }
  expect(served).toEqual(new Set(['live tab-0001', 'holdback base']));
});

it('reports the total gain', async () => {
  const { code, stdout } = await onpolicy('report', '--url', pipeline.url);
  expect([code, stdout]).toEqual([0, expect.stringContaining('tab against the 20% of users')]);
  expect(stdout).toMatch(/^reward +holdback +0\.\d+ +-0\.2\d* +\+\d+\.\d\d% \[\+.* within /m);
});
