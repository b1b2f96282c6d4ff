import { afterEach, beforeEach, describe, expect, it } from '@jest/globals';
import { signal } from '../../test/events.js';
import { useClassifiers } from '../../test/follow-ups.js';
import { SteppedPipeline } from '../../test/stepped-pipeline.js';

const open = useClassifiers();
let pipeline: SteppedPipeline;
beforeEach(async () => {
  pipeline = await SteppedPipeline.open({ log: { partitions: 1 } });
});
afterEach(() => pipeline.log.close());

async function observed() {
  return (await pipeline.records('observations')).flatMap((record) =>
    record.type === 'observed_signal' ? [[record.value, record.scorer_version]] : [],
  );
}

describe('scoring follow-ups', () => {
  it('gives each text its own score and version, and leaves the rest alone', async () => {
    await pipeline.send(
      0,
      signal('follow_up', 'a', { text: 'that broke the build' }),
      signal('follow_up', 'b', { text: 'that broke the build', dissatisfied: 0.25 }),
      signal('tool_call', 'c', { name: 'run', status: 'ok' }),
      signal('follow_up', 'd', { text: '' }),
    );
    await pipeline.score();
    const { scoreOne } = open({ classifier: 'small' });
    expect(await observed()).toEqual([
      Object.values(await scoreOne('that broke the build')),
      [0.25, null],
      [1, null],
      Object.values(await scoreOne('')),
    ]);
  });

  it('needs no encoder until there is a text to classify', async () => {
    pipeline.followUps = open({ classifier: 'encoder' }).classifier;
    await pipeline.send(0, signal('follow_up', 'a', { dissatisfied: 1 }));
    await pipeline.score();
    expect(await observed()).toEqual([[1, null]]);
  });

  it('keeps a follow-up for later when the encoder is required and absent', async () => {
    pipeline.followUps = open({ classifier: 'encoder' }).classifier;
    await pipeline.send(0, signal('follow_up', 'a', { text: 'wrong' }));
    await expect(pipeline.score()).rejects.toThrow('follow-ups wait for the encoder');
    expect(await observed()).toEqual([]);

    pipeline.followUps = open({ classifier: 'small' }).classifier;
    await pipeline.score();
    expect(await observed()).toEqual([[expect.any(Number), expect.stringMatching(/^tfidf-/)]]);
    expect(await pipeline.records('dead-letters')).toEqual([]);
  });
});
