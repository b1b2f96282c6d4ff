import { completion, inference, signal } from './events.js';
import { runPipeline, type RunningPipeline } from './running-pipeline.js';

/** A formula, a quote, an escape sequence, a C1 control and a right-to-left override. */
export const HOSTILE = `=1+1 ' "\\ \x1b]0;owned\x07 \x9b2J \u202Egpj.exe`;

const served = (checkpoint: string, user_id: string, language: string, latency_ms: number) => ({
  ...{ checkpoint, user_id, latency_ms, attributes: { language } },
  ...{ rollout_id: 'r1', arm: checkpoint === 'base' ? 'live' : 'canary' },
});
const call = (episode: string, name: string, status: string) =>
  signal('tool_call', episode, { id: `${name}-${status}`, name, status });

/** Few enough episodes to work out any answer by hand. Each inference has 3 tokens in and 2 out. */
const EVENTS = [
  ...completion('t1', 'accepted', served('base', 'ann', 'go', 10)),
  ...completion('t2', 'rejected', served('base', 'ann', 'go', 20)),
  ...completion('t3', 'rejected', served('base', 'ann', 'go', 30)),
  ...completion('t4', 'not_shown', served('base', 'bob', 'go', 40)),
  ...completion('t5', 'accepted', served('tab-0001', 'cy', 'sql', 50)),
  ...completion('t6', 'accepted', served('tab-0001', 'cy', 'sql', 60)),
  ...completion('t7', 'superseded', served('tab-0001', 'dee', 'sql', 70)),

  // 1 for the edit, and -0.5 × 0.2 for having no follow-up.
  inference('a1'),
  call('a1', 'edit_file', 'ok'),
  signal('edit', 'a1', { path: 'a.go' }),
  signal('edit_check', 'a1', { edit_id: 'a1-edit', survival: 1 }),
  signal('close', 'a1'),
  signal('feedback', 'a1', { name: 'thumbs', value: 1 }),

  // -0.25 for each of two calls, and -0.5 × 0.75.
  inference('a2', { logprobs: undefined }),
  call('a2', 'edit_file', 'invalid'),
  call('a2', 'shell', 'declined'),
  signal('follow_up', 'a2', { text: HOSTILE, dissatisfied: 0.75 }),
  signal('close', 'a2'),
];

export async function pipelineWithKnownData(
  ...flags: Parameters<typeof runPipeline>
): Promise<RunningPipeline> {
  const pipeline = await runPipeline(...flags);
  await pipeline.client.send(EVENTS);
  await pipeline.client.settle();
  return pipeline;
}
