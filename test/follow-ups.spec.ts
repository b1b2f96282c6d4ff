import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from '@jest/globals';
import { onpolicy } from './cli.js';
import { DocExamples } from './doc-examples.js';
import { inference, signal } from './events.js';
import { runPipeline } from './running-pipeline.js';
import { scratchFolder } from './scratch.js';

const page = new DocExamples('docs/follow-ups.md');
const url = 'http://127.0.0.1:4400';

function labelled(content: string, folder = scratchFolder()): string {
  const path = join(folder, 'labelled.csv');
  writeFileSync(path, content);
  return path;
}

describe('onpolicy follow-ups', () => {
  it('evaluates, trains and scores with the result, as its page shows', async () => {
    // Words that mean nothing to the shipped models.
    const rows = Array.from({ length: 20 }, (_, at) => `c${at},blorp,yes\nc${at},zindle,no\n`);
    const file = labelled(`conversation,text,label\n${rows.join('')}`, page.folder);
    const edit = (code: string) => code.replace('--out', '--no-model-written --out');
    const printed = await page.run('follow-ups train labelled.csv', { url, edit });
    expect(printed).toMatch(/40 messages of 20 conversations, 20 dissatisfied[^]*\nAUC +1.000\n/);

    const { model } = page.config('follow_ups:').follow_ups;
    const evaluated = await onpolicy('follow-ups', 'evaluate', file, '--model', model!, '--json');
    const report = JSON.parse(evaluated.stdout);
    expect(report).toMatchObject({ constant_brier: 0.25, encoder: null, small: { auc: 1 } });
    expect(evaluated.stderr).toContain('trained on these very messages');

    const pipeline = await runPipeline({ follow_ups: { model } });
    try {
      await pipeline.post('/v1/events', [
        inference('a'),
        signal('follow_up', 'a', { text: 'blorp' }),
        signal('close', 'a'),
      ]);
      expect(await pipeline.query('SELECT round(dissatisfied) AS score FROM episodes')).toEqual([
        { score: 1 },
      ]);
      expect(await page.run('scorer_version', { url: pipeline.url })).toContain(
        report.small.version,
      );
    } finally {
      await pipeline.stop();
    }
  });

  it('evaluates a file of one label, but does not train on it', async () => {
    const file = labelled('text,label\nwrong,1\nstill broken,1\n');
    const evaluated = await onpolicy('follow-ups', 'evaluate', file, '--json');
    expect(JSON.parse(evaluated.stdout).small).toMatchObject({
      auc: null,
      brier: expect.any(Number),
    });
    expect(evaluated.stderr).toMatch(/no AUC[^]*small model alone: HF_HUB_OFFLINE/);

    const out = join(scratchFolder(), 'model');
    expect(await onpolicy('follow-ups', 'train', file, '--out', out)).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('has label 0 in 0'),
    });
    expect(existsSync(out)).toBe(false);
  });

  it('leaves no new small model beside an old encoder model', async () => {
    const out = scratchFolder();
    writeFileSync(join(out, 'encoder.json'), '{}');
    const file = labelled('text,label\na,1\nb,1\nc,0\nd,0\n');
    const refused = await onpolicy(
      'follow-ups',
      'train',
      file,
      '--out',
      out,
      '--classifier',
      'small',
    );
    expect(refused).toMatchObject({ code: 1, stderr: expect.stringContaining('would outrank') });
    expect(existsSync(join(out, 'small.json'))).toBe(false);
  });
});
