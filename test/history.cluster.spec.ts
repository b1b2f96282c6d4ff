import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, it } from '@jest/globals';
import { EXCLUSIONS } from '../libs/history/exclusions.js';
import { packagePath } from '../libs/package/paths.js';
import { onpolicy, onpolicyWith, startOnpolicy } from './cli.js';
import { DocExamples } from './doc-examples.js';
import { inference, signal } from './events.js';
import { runPipeline, type RunningPipeline } from './running-pipeline.js';
import { scratchFolder } from './scratch.js';

let pipeline: RunningPipeline;
beforeAll(async () => {
  pipeline = await runPipeline();
  await pipeline.client.send([
    inference('turn-1'),
    signal('edit', 'turn-1', { path: 'evil\u001b[2J.ts' }),
    signal('suggestion', 'turn-1', { outcome: 'accepted' }),
    signal('close', 'turn-1'),
    signal('follow_up', 'turn-1', { dissatisfied: 1 }),
  ]);
});
afterAll(() => pipeline.stop());

function flawedConfig(): string {
  const file = join(scratchFolder(), 'onpolicy.yaml');
  const reward = '{ preset: agent, on_invalid_call: exclude }';
  writeFileSync(file, `data: data\npolicies:\n  default:\n    reward: ${reward}\n`);
  return file;
}

describe('the docs', () => {
  it('explain, audit and rescore an episode', async () => {
    const page = new DocExamples('docs/history.md');
    const explained = await page.run('explain', pipeline);
    expect(explained).toMatch(/follow_up \(late\) .* dissatisfied 1\n/);
    expect(explained).toMatch(/dissatisfied +-0.5 +0.2 \(not observed\) +-0.100\n/);
    expect(explained).toContain('only observes the policy');
    expect(explained).toContain('default has no term for suggestions');
    expect(explained).not.toContain('\u001b');

    expect(await page.run('audit', pipeline)).toMatch(
      /^default \(\w+\) passes, on paper and on 1 /,
    );

    const rescored = await page.run('rescore', pipeline);
    expect(rescored).toMatch(/turn-1 +-0.100 +-0.600 +1 +dissatisfied -0.500\n/);
    expect(rescored).toMatch(/Nothing was altered[^]*Revisions added: 1\./);
    expect(await pipeline.client.explain('turn-1')).toMatchObject({
      revisions: [{ reward: -0.1 }, { reward: -0.6 }],
      terms: expect.arrayContaining([
        { term: 'dissatisfied', weight: -0.6, value: 1, observed: true, earned: -0.6 },
      ]),
    });
    expect(page.unrun()).toEqual([]);
  });

  it('give a definition that loads, and every reason for an exclusion', () => {
    const { reward } = new DocExamples('docs/rewards.md').config('preset').policies.get('default')!;
    expect(reward.terms).toHaveLength(7);
    const text = ['rewards', 'proxy']
      .map((page) => readFileSync(packagePath(`docs/${page}.md`), 'utf8'))
      .join();
    expect([...EXCLUSIONS.keys()].filter((reason) => !text.includes(`\`${reason}\``))).toEqual([]);
  });
});

describe('a flawed definition', () => {
  it('fails the audit, before any pipeline exists', async () => {
    expect(await onpolicy('audit', '--config', flawedConfig())).toMatchObject({
      code: 1,
      stdout: expect.stringMatching(
        /FAILS, on paper alone[^]*left out of training[^]*tab .* passes/,
      ),
    });
  });

  it('draws a warning from start, and is remembered when the pipeline has stopped', async () => {
    const config = flawedConfig();
    const started = await startOnpolicy('--config', config);
    await started.end('SIGTERM');
    expect(started.logs()).toMatch(/policy default fails .* breaking a tool call pays 0.75 more/);
    const audited = await onpolicyWith(
      { ONPOLICY_DATA: join(config, '../data') },
      'audit',
      '--json',
    );
    expect(JSON.parse(audited.stdout)).toMatchObject({
      policies: [{ passes: false }, { passes: true }],
    });
  });
});

describe('a bad request is refused with its cause', () => {
  it.each([
    ['rescore', '{', 'not JSON'],
    ['rescore', { aply: true }, 'did you mean "apply"?'],
    ['rescore', { since: 'last week' }, 'since: "last week" is not a time'],
    ['rescore', { policy: 'tabs' }, 'did you mean "tab"?'],
    [
      'audit',
      { reward: { terms: { latency: { weight: 1 } } } },
      '\n  terms.latency.missing: state',
    ],
    ['audit', [], 'the request: '],
  ])('%s %j', async (route, body, cause) => {
    const response = await pipeline.post(`/v1/${route}`, body);
    expect([response.status, await response.json()]).toMatchObject([
      400,
      { error: { message: expect.stringContaining(cause) } },
    ]);
  });

  it('an unknown episode', async () => {
    expect((await fetch(`${pipeline.url}/v1/explain?episode_id=nope`)).status).toBe(404);
    await expect(pipeline.client.explain('nope')).rejects.toThrow(/^there is no episode "nope"/);
  });
});

it('audit and cheats know a policy that has left the configuration, and refuse a slip', async () => {
  const earlier = await runPipeline({ policies: { legacy: {} } });
  await earlier.client.send([inference('a', { policy: 'legacy' })]);
  await earlier.client.settle().finally(() => earlier.stop());
  const later = await runPipeline({ data: earlier.data });
  try {
    for (const command of [['cheats'], ['audit', '--reward', 'agent']]) {
      const ask = (policy: string) => onpolicy(...command, '--policy', policy, '--url', later.url);
      expect(await ask('legacy')).toMatchObject({ code: 0, stderr: '' });
      expect(await ask('legazy')).toMatchObject({
        code: 1,
        stderr: expect.stringContaining('did you mean "legacy"?'),
      });
    }
  } finally {
    await later.stop();
  }
});
