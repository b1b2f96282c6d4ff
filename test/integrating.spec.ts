import { afterAll, beforeAll, expect, it } from '@jest/globals';
import { packagePath } from '../libs/package/paths.js';
import { DocExamples } from './doc-examples.js';
import { eventually } from './eventually.js';
import { runPipeline, type RunningPipeline } from './running-pipeline.js';
import { needing } from './programs.js';

let pipeline: RunningPipeline;
let url: string;

beforeAll(async () => {
  pipeline = await runPipeline({ model: { source: packagePath('models/tiny-code') } });
  url = pipeline.url;
});
afterAll(() => pipeline.stop());

/** The proxy's answer does not wait for the log, so its episode may come after a `settle`. */
const expectEpisode = (where: string, row: object) =>
  eventually(async () =>
    expect(await pipeline.query(`SELECT * FROM episodes WHERE ${where}`)).toMatchObject([row]),
  );

needing('curl').describe('docs/integrating.md', () => {
  const page = new DocExamples('docs/integrating.md');

  it('gets a trainable episode with three commands', async () => {
    expect(await page.run('/v1/completions', { url })).toContain('"choices"');
    expect(await page.run('/v1/events', { url })).toContain('"accepted":2');
    await expectEpisode("episode_id = 'first'", { excluded_reason: null });
    expect(await page.run('onpolicy sql', { url })).toMatch(/first\W+base\W+0\.75\W+ready/);
  });

  it('does the same from Node', async () => {
    await page.run('episode.headers', { url });
    await expectEpisode("user_id = 'user-2'", { reward: -0.25, excluded_reason: null });
  });

  it('has no other example', () => expect(page.unrun()).toEqual([]));
});

needing('curl').describe('docs/sdk.md', () => {
  const page = new DocExamples('docs/sdk.md');

  it('reports a turn', async () => {
    expect(await page.run('chat-7', { url })).toContain('accepted: 4, rejected: 0, dropped: 0');
    await expectEpisode("conversation_id = 'chat-7'", { user_id: 'user-1', tool_calls: 1 });
  });

  it("joins a signal to the proxy's reply, and delivers it as the process ends", async () => {
    await page.run('episodeOf', { url });
    const suggestion_outcome = expect.stringMatching(/accepted|not_shown/);
    await expectEpisode("user_id = 'user-3'", { suggestion_outcome, close_reason: 'close' });
  });

  it('hears of a rejected event', async () => {
    expect(await page.run('chat-8', { url })).toMatch(
      /^event_rejected .*dissatisfied: must be a number from 0 to 1.*\n\{ accepted: 1, rejected: 1 \}/,
    );
  });

  it('measures an edit, and reads its reward from the stream', async () => {
    await page.run('turn.edit', { url });
    expect(await page.run('resume from', { url })).toMatch(/chat-9 \S+ 0\.5\nresume from/);
  });

  it('counts each page once over two runs', async () => {
    const [row] = await pipeline.query('SELECT sum(length(prompt_tokens)) AS n FROM inferences');
    expect(Number(row!.n)).toBeGreaterThan(0);
    expect(await page.run('state.json', { url })).toBe(`${row!.n}\n`);
    expect(await page.run('state.json', { url })).toBe(`${row!.n}\n`);
  });

  it('gives the assignment that it shows, in the SDK and on the route', async () => {
    const shown: unknown = JSON.parse(page.take('"arm"', ['json']).code);
    expect(JSON.parse(await page.run('router.assign', { url }))).toEqual(shown);
    expect(JSON.parse(await page.run('/assignment', { url }))).toEqual(shown);
  });

  it('fetches the OpenAPI document', async () => {
    expect(JSON.parse(await page.run('openapi.json', { url }))).toMatchObject({ openapi: '3.1.0' });
  });

  it("has no other example but the model suite's, in Python", () => {
    expect(page.unrun()).toEqual([expect.stringMatching(/^python: /)]);
  });
});

needing('curl').describe('docs/streams.md', () => {
  const page = new DocExamples('docs/streams.md');

  it('reads a page', async () => {
    const { records } = JSON.parse(await page.run('curl', { url })) as { records: object[] };
    const first = { episode_id: 'first', reward: 0.75, inferences: [expect.any(Object)] };
    expect(records).toContainEqual(expect.objectContaining(first));
  });

  it('follows the stream', async () => {
    const readersOwn = `
      import { setTimeout as sleep } from 'node:timers/promises';
      const gateway = 'http://127.0.0.1:4400';
      const loadCursor = () => '';
      const saveTogether = (records, cursor) => process.exit(console.log(records.length, !!cursor));`;
    const edit = (code: string) => `${readersOwn}\n${code}`;
    expect(await page.run('saveTogether', { url, edit })).toMatch(/^[1-9] true/);
  });

  it('has no other example', () => expect(page.unrun()).toEqual([]));
});

needing('curl').it('docs/events.md gets the answer and the reward that it shows', async () => {
  const page = new DocExamples('docs/events.md');
  const shown: unknown = JSON.parse(page.take('"accepted"', ['json']).code);
  expect(JSON.parse(await page.run('/v1/events', { url }))).toEqual(shown);
  await expectEpisode("conversation_id = 'c1'", { reward: 0.9, excluded_reason: null });
  expect(page.unrun()).toEqual([]);
});
