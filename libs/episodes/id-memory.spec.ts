import { describe, expect, it } from '@jest/globals';
import { seededRandom } from '../model/random.js';
import { IdMemory } from './id-memory.js';

describe('the memory of ids', () => {
  it('answers as a plain map does, while it grows, forgets and shrinks', () => {
    const random = seededRandom('ids');
    const pick = (count: number) => Math.floor(random() * count);
    const memory = new IdMemory();
    const plain = new Map<string, { text: string; expiresAt: number }>();
    const texts = ['', 'e', 'épisode 🙂', 'x'.repeat(256), '語'.repeat(256)];
    const answers = { wrong: 0, remembered: 0, forgotten: 0 };
    for (let step = 0, now = 1.8e12; step < 100_000; step++) {
      now += step % 30_000 === 0 ? 1e6 : pick(3);
      const [conversation, id] = [`c${pick(200)}`, String(pick(100))];
      const known = plain.get(`${conversation} ${id}`);
      const expected = known && known.expiresAt > now ? known.text : undefined;
      if (memory.get(conversation, id, now) !== expected) answers.wrong++;
      if (known) answers[expected === undefined ? 'forgotten' : 'remembered']++;
      const entry = { text: texts[pick(texts.length)]!, expiresAt: now + pick(40_000) };
      memory.set(conversation, id, entry.text, entry.expiresAt);
      plain.set(`${conversation} ${id}`, entry);
      memory.sweep(now);
    }
    expect(answers.wrong).toBe(0);
    expect(Math.min(answers.remembered, answers.forgotten)).toBeGreaterThan(10_000);
  });

  it('tells apart the ids that join into the same text', () => {
    const memory = new IdMemory();
    const pairs = [
      ['ab', 'c'],
      ['a', 'bc'],
      ['abc', ''],
      ['', 'abc'],
      ['ab', 'c\0'],
      ['c', 'ab'],
      ['ab', 'c\x01'],
    ] as const;
    pairs.forEach(([conversation, id], index) => memory.set(conversation, id, `${index}`, 1));
    expect(pairs.map(([conversation, id]) => memory.get(conversation, id, 0)).join('')).toBe(
      '0123456',
    );
  });
});
