import { describe, expect, it } from '@jest/globals';
import { ReleaseStory } from '../../test/release-events.js';
import { BatchIndex } from '../release/batch-index.js';
import { prunable, Pruner } from './pruning.js';
import type { PruningSettings } from './settings.js';

/** Batch n ends at 10n ms, and is stored as `bn`. Its adapter is `an`. */
function pruned({ events, state }: ReleaseStory, settings: Partial<PruningSettings>, now = 1000) {
  const index = new BatchIndex();
  for (const event of events) {
    const number = 'batch_id' in event ? Number(event.batch_id.slice(-4)) : 0;
    const kind = event.type === 'batch_sealed' ? 'b' : 'a';
    index.add('uri' in event ? { ...event, uri: kind + number } : event);
  }
  const all = { retention: 100, rollback_depth: 1, ...settings };
  return prunable(index.all(), () => state, all, now).join(' ');
}

const fourPromoted = () => new ReleaseStory().release().release().release().release();

describe('pruning', () => {
  it('takes only what has expired, and is beyond the rollback depth', () => {
    const story = fourPromoted();
    expect(pruned(story, {})).toBe('b1 a1 b2 a2 b3 b4');
    expect(pruned(story, { rollback_depth: 2 })).toBe('b1 a1 b2 b3 b4');
    expect(pruned(story, {}, 115)).toBe('b1 a1');
    expect(pruned(story, { retention: 'forever' })).toBe('');
  });

  it('spares an open batch and a candidate, until that is rejected', () => {
    const story = new ReleaseStory().seal();
    expect(pruned(story, {})).toBe('');
    expect(pruned(story.publish(), {})).toBe('');
    story.judge('gate', 'fail').control();
    expect(pruned(story, {})).toBe('b1 a1');
  });

  it('waits for a rollback, and then measures the depth from what was restored', () => {
    const story = fourPromoted().request('rollback', 'tab-0003');
    expect(pruned(story, {})).toBe('');
    story.control();
    expect(pruned(story, {})).toBe('b1 b2 b3 a3 b4 a4');
  });

  it('spares the end of a shelved lineage', () => {
    const base = { base_model: 'new', base_revision: 'new', at: 50, reason: '' };
    const story = fourPromoted().command({ type: 'start_lineage', base });
    expect(pruned(story, {})).toBe('b1 a1 b2 a2 b3 b4');
  });

  it('removes what stayed prunable for the grace time, once, and past a failure', async () => {
    const tried: string[] = [];
    const pruner = new Pruner(async (uri) => {
      tried.push(uri);
      if (tried.length === 1) throw new Error('denied');
      return true;
    }, 10);
    const prune = (now: number, ...uris: string[]) =>
      pruner.prune(uris, now, new AbortController().signal);
    await prune(0, 'a', 'b', 'back');
    await prune(5, 'a', 'b');
    await expect(prune(10, 'a', 'b', 'back')).rejects.toThrow('1 artifacts were not pruned');
    expect(await prune(15, 'a', 'b', 'back')).toEqual(['a']);
    expect(tried).toEqual(['a', 'b', 'a']);
  });
});
