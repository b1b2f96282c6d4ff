import { seededRandom, shuffled } from '../../model/random.js';
import type { Example } from './examples.js';

export interface Fold<T> {
  training: T[];
  heldOut: T[];
}

/** Deals whole conversations into at most `count` folds, those with a complaint evenly. */
export function splitByConversation<T extends Example>(
  examples: T[],
  count: number,
  seed: number,
): Fold<T>[] {
  const complaining = examples.filter(({ label }) => label === 1);
  const random = seededRandom('folds', seed);
  const order = new Set(
    [complaining, examples].flatMap((some) => shuffled(conversationsOf(some), random)),
  );
  const foldOf = new Map([...order].map((conversation, at) => [conversation, at % count]));
  return Array.from({ length: Math.min(count, order.size) }, (_, fold) => ({
    training: examples.filter(({ conversation }) => foldOf.get(conversation) !== fold),
    heldOut: examples.filter(({ conversation }) => foldOf.get(conversation) === fold),
  }));
}

export function conversationsOf(examples: Pick<Example, 'conversation'>[]): string[] {
  return [...new Set(examples.map(({ conversation }) => conversation))];
}
