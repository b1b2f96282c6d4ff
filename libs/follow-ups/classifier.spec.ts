import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { copyFileSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { createServer, type RequestListener, type Server } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { afterEach, describe, expect, it } from '@jest/globals';
import { ODD_TEXTS, useClassifiers } from '../../test/follow-ups.js';
import { scratchFolder } from '../../test/scratch.js';
import { modelPath, readModels, SHIPPED_FOLDER } from './model-folder.js';
import { followUpSettings } from './settings.js';
import { readExamples } from './training/examples.js';
import { modelWrittenExamples, prepare } from './training/report.js';
import { trainModel } from './training/train.js';

const open = useClassifiers();
const data = process.env.ONPOLICY_TEST_DATA;
const { small } = readModels({ classifier: 'small' });

// The messages here are model-written.
describe('the small model', () => {
  it('ranks complaints above approvals and next steps', async () => {
    const { values, logs } = open({ classifier: 'small' });
    const complaints = await values(
      "that didn't work, the test is still failing",
      "no, that's wrong, revert it",
      'I still get the same error',
    );
    const others = await values('thanks, looks good', 'commit it', 'yes please, add a test too');
    expect(Math.min(...complaints)).toBeGreaterThan(Math.max(...others));
    expect(logs).toEqual([]);
  });

  it('knows a curt complaint, an emoji and a stock phrase of another language', async () => {
    const { values } = open({ classifier: 'small' });
    const complaints = await values('👎', 'wtf is that', 'funktioniert immer noch nicht');
    const thanks = await values('👍', 'nice one', 'funktioniert, danke');
    expect(Math.min(...complaints)).toBeGreaterThan(0.5);
    expect(Math.max(...thanks)).toBeLessThan(0.5);
  });

  it('counts an interruption for a complaint, and an answer to a question against', async () => {
    const text = 'no, use the other folder';
    const [interrupted, plain, answer] = await open({ classifier: 'small' }).classifier.score([
      { text, interrupted: true },
      { text },
      { text, previous_reply: 'Shall I put it in src?' },
    ]);
    expect(interrupted!.value).toBeGreaterThan(plain!.value);
    expect(answer!.value).toBeLessThan(plain!.value);
  });

  it.each(ODD_TEXTS)('gives %s text a probability', async (_name, text) => {
    const { classifier } = open({ classifier: 'small' });
    const [score] = await classifier.score([{ text, previous_reply: text }]);
    expect(score!.value).toBeGreaterThan(0);
    expect(score!.value).toBeLessThan(1);
  });

  it('reads only the two ends of a long message', async () => {
    const around = (middle: string) =>
      `${'see the log '.repeat(60)}${middle}${' line 1'.repeat(40)}`;
    const { values } = open({ classifier: 'small' });
    expect(await values(around('still broken '.repeat(10_000)))).toEqual(
      await values(around('fine')),
    );
  });

  it('takes its version from the model file', () => {
    const content = readFileSync(modelPath(SHIPPED_FOLDER, 'small'), 'utf8').trimEnd();
    const digest = createHash('sha256').update(content).digest('hex');
    expect(small.version).toBe(`tfidf-${digest.slice(0, 12)}`);
  });

  (data ? it : it.skip)('is what training on the public data gives', async () => {
    const { examples } = await readExamples(join(data!, 'follow-ups', 'labelled.jsonl'));
    const trained = trainModel(prepare(examples), prepare(await modelWrittenExamples()));
    expect(JSON.stringify(trained) === JSON.stringify(small.model)).toBe(true);
  });
});

describe('without the encoder', () => {
  let hub: Server | undefined;
  afterEach(() => hub?.close().closeAllConnections());

  async function hubThat(answers: RequestListener) {
    hub = createServer(answers).listen(0, '127.0.0.1');
    await once(hub, 'listening');
    const HF_ENDPOINT = `http://127.0.0.1:${(hub.address() as AddressInfo).port}/`;
    return { HF_ENDPOINT, HF_HUB_OFFLINE: '0', HF_HUB_CACHE: scratchFolder(), no_proxy: '*' };
  }

  it('has the small model take over offline, and says so once', async () => {
    const { scoreOne, warnings } = open({});
    expect((await scoreOne('wrong')).scorer_version).toBe(small.version);
    await scoreOne('still wrong');
    expect(warnings()).toEqual([expect.stringMatching(/small model, tfidf-.*HF_HUB_OFFLINE/)]);
  });

  it('asks for a pinned revision, and names what the hub answered', async () => {
    const paths: unknown[] = [];
    const variables = await hubThat(({ url }, reply) => {
      paths.push(url);
      reply.writeHead(503).end();
    });
    const { scoreOne, warnings } = open({}, variables);
    expect((await scoreOne('wrong')).scorer_version).toBe(small.version);
    expect(paths[0]).toMatch(/^\/Xenova\/all-MiniLM-L6-v2\/resolve\/[0-9a-f]{40}\/tokenizer.json$/);
    expect(warnings()[0]).toContain('the hub answered 503');
  });

  it('neither uses nor keeps a file with another hash', async () => {
    const variables = await hubThat((_request, reply) => reply.end('<html>Sign in</html>'));
    const { scoreOne, warnings } = open({}, variables);
    expect((await scoreOne('wrong')).scorer_version).toBe(small.version);
    expect(warnings()[0]).toContain('does not have the hash');
    expect(readdirSync(variables.HF_HUB_CACHE)).toEqual([]);
  });

  it('waits for a silent hub no longer than it is told to', async () => {
    const { scoreOne, warnings } = open({ wait: '200ms' }, await hubThat(() => undefined));
    expect((await scoreOne('wrong')).scorer_version).toBe(small.version);
    expect(warnings()[0]).toContain('still downloading');
  });

  it('stops waiting when its caller stops', async () => {
    const { classifier, warnings } = open({ wait: '1h' }, await hubThat(() => undefined));
    const stop = new AbortController();
    const scored = classifier.score([{ text: 'wrong' }], stop.signal);
    stop.abort(new Error('stopping'));
    await expect(scored).rejects.toThrow('stopping');
    expect(warnings()).toEqual([]);
  });
});

describe('follow_ups', () => {
  it('reads back what it parsed', () => {
    const parsed = followUpSettings.parse({ model: 'mine', wait: '120s' });
    expect(parsed).toEqual({ classifier: 'auto', model: join(process.cwd(), 'mine'), wait: '2m' });
    expect(followUpSettings.parse(parsed)).toEqual(parsed);
  });

  it('refuses at once a folder that lacks a model, or whose model is for other weights', () => {
    const model = scratchFolder();
    expect(() => open({ model })).toThrow('small.json is missing');
    copyFileSync(modelPath(SHIPPED_FOLDER, 'small'), modelPath(model, 'small'));
    expect(() => open({ model, classifier: 'encoder' })).toThrow('encoder.json is missing');
    const other = { ...readModels({ classifier: 'encoder' }).encoder!.model, encoder: 'another' };
    writeFileSync(modelPath(model, 'encoder'), JSON.stringify(other));
    expect(() => open({ model })).toThrow(/encoder.json: encoder: .*train it again/);
  });
});
