import { once } from 'node:events';
import { cpSync, createReadStream, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, it } from '@jest/globals';
import { onpolicyWith } from '../../../test/cli.js';
import { inference, signal } from '../../../test/events.js';
import { eventually } from '../../../test/eventually.js';
import { ODD_TEXTS, useClassifiers } from '../../../test/follow-ups.js';
import { runPipeline } from '../../../test/running-pipeline.js';
import { onRequest } from '../../../test/long.js';
import { scratchFolder } from '../../../test/scratch.js';
import { packagePath } from '../../package/paths.js';
import { readModels } from '../model-folder.js';
import { featuresOf, predict } from '../model.js';
import { modelWrittenExamples } from '../training/report.js';
import { Encoder } from './encoder.js';
import { WEIGHTS } from './identity.js';

const HF_HUB_CACHE = (process.env.HF_HUB_CACHE = packagePath('.cache', 'huggingface'));
const SNAPSHOT = join('models--Xenova--all-MiniLM-L6-v2', 'snapshots', WEIGHTS.revision);
const open = useClassifiers();
const data = process.env.ONPOLICY_TEST_DATA;
const shipped = readModels({ classifier: 'encoder' });
const { version } = shipped.encoder!;

const encoder = new Encoder();
beforeAll(() => encoder.load(() => undefined));
afterAll(() => encoder.stop());

// The messages here are model-written.
describe('the encoder', () => {
  // From Python's tokenizers and onnxruntime, on the uncut graph.
  it.each([
    ["No, the Café's test still fails!", [0.03195, 0.38259, 0.10776, 0.02887]],
    ['', [-0.10895, -0.09736, -0.20643, -0.11835]],
    [`${'a b '.repeat(150)}end`, [-0.06209, 0.71718, -0.08664, 0.92592]],
  ])('agrees with a peer, in case %#', async (text, expected) => {
    const [embedding] = await encoder.embed([text]);
    expect([0, 383, 384, 767].map((at) => embedding![at])).toEqual(
      expected.map((value) => expect.closeTo(value, 4)),
    );
  });

  it('gives a message the same embedding, to the bit, alone and in any company', async () => {
    const texts = (await modelWrittenExamples()).slice(0, 200).map(({ text }) => text);
    texts.push('', ' ', 'word '.repeat(200), 'other '.repeat(200));
    const together = await encoder.embed(texts);
    const alone = await Promise.all(texts.map(async (text) => (await encoder.embed([text]))[0]!));
    const differs = (_text: string, at: number) => together[at]!.join() !== alone[at]!.join();
    expect(texts.filter(differs)).toEqual([]);
  });

  it('tells complaints from their look-alikes, and scores any text', async () => {
    const { values, scoreOne, warnings } = open({ wait: '5m' });
    const complaints = await values(
      "that didn't work, the test is still failing",
      'why did you rewrite my query?',
      'no, I wanted the other one, put it back',
    );
    const others = await values(
      'thanks, that solved it',
      'now add an error page',
      'what is a mutex?',
    );
    expect(Math.min(...complaints)).toBeGreaterThan(0.5);
    expect(Math.max(...others)).toBeLessThan(0.2);
    for (const [, text] of ODD_TEXTS) {
      const { value, scorer_version } = await scoreOne(text!);
      expect([value > 0 && value < 1, scorer_version]).toEqual([true, version]);
    }
    expect(warnings()).toEqual([]);
  });

  it.each(['SIGKILL', 'SIGSTOP'])('is stood in for after %s, and comes back', async (name) => {
    const { scoreOne, logs, warnings } = open({ wait: '5m' });
    const before = await scoreOne('wrong');
    process.kill(logs.find(({ pid }) => pid)!.pid!, name);
    expect((await scoreOne('wrong')).scorer_version).toBe(shipped.small.version);
    expect(warnings()[0]).toMatch(/small model.*(process ended|did not answer)/);
    await eventually(async () => expect(await scoreOne('wrong')).toEqual(before));
  });

  it('replaces a damaged file once the hub answers, and then needs no hub', async () => {
    const cache = scratchFolder();
    cpSync(join(HF_HUB_CACHE, SNAPSHOT), join(cache, SNAPSHOT), {
      recursive: true,
      dereference: true,
    });
    writeFileSync(join(cache, SNAPSHOT, WEIGHTS.path), 'cut off');
    let isUp = false;
    const hub = createServer(({ url }, reply) => {
      if (!isUp) reply.writeHead(500).end();
      else if (url !== '/cdn') reply.writeHead(302, { location: '/cdn' }).end();
      else createReadStream(join(HF_HUB_CACHE, SNAPSHOT, WEIGHTS.path)).pipe(reply);
    }).listen(0, '127.0.0.1');
    await once(hub, 'listening');
    const HF_ENDPOINT = `http://127.0.0.1:${(hub.address() as AddressInfo).port}`;
    try {
      const { scoreOne } = open({}, { HF_ENDPOINT, HF_HUB_CACHE: cache, no_proxy: '*' });
      expect((await scoreOne('wrong')).scorer_version).toBe(shipped.small.version);
      isUp = true;
      await eventually(async () => expect((await scoreOne('wrong')).scorer_version).toBe(version));
    } finally {
      hub.close();
    }
    const offline = open({ wait: '5m' }, { HF_HUB_OFFLINE: '1' });
    expect((await offline.scoreOne('wrong')).scorer_version).toBe(version);
  });

  it("puts its score and its version on a pipeline's observations", async () => {
    const text = 'that made it crash';
    const pipeline = await runPipeline({ follow_ups: { wait: '5m' } });
    try {
      await pipeline.post('/v1/events', [inference('a'), signal('follow_up', 'a', { text })]);
      const [embedding] = await encoder.embed([text]);
      const value = predict(shipped.encoder!.model, featuresOf({ text }, embedding));
      expect(await pipeline.query('SELECT value, scorer_version FROM signals')).toEqual([
        { value: expect.closeTo(value, 6), scorer_version: version },
      ]);
    } finally {
      await pipeline.stop();
    }
  });

  (data ? onRequest : it.skip)(
    'reaches its AUC on the public data, which gives the shipped model',
    async () => {
      const [file, out] = [join(data!, 'follow-ups', 'labelled.jsonl'), scratchFolder()];
      const trained = await onpolicyWith(
        { HF_HUB_CACHE },
        'follow-ups',
        'train',
        file,
        '--out',
        out,
        '--json',
      );
      const report = JSON.parse(trained.stdout);
      expect(report.encoder.auc_without_previous_reply).toBeGreaterThan(0.86);
      expect(report.encoder.auc).toBeGreaterThan(0.86);
      expect(report.encoder.calibration_error).toBeLessThan(0.05);
      expect(report.small.auc).toBeGreaterThan(0.79);
      // Another processor rounds the embeddings differently, so the files may not be equal.
      const texts = ['hm, not really', 'push it', 'is that right?'];
      const expected = await open({ wait: '5m' }).values(...texts);
      expect(await open({ model: out, wait: '5m' }).values(...texts)).toEqual(
        expected.map((value) => expect.closeTo(value, 2)),
      );
    },
  );
});
