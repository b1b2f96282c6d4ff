import { hash, randomUUID } from 'node:crypto';
import { MAX_ID_LENGTH } from '../events/conform.js';

const ID_LENGTH = 24;

/** The same id on every gateway, for the same parts. */
export function digest(...parts: string[]): string {
  return hash('sha256', parts.join('\0')).slice(0, ID_LENGTH);
}

export function freshId(): string {
  return digest(randomUUID());
}

/** The first choice has the episode that the reply's header names. The others add `.1`, `.2`... */
export function episodeOfChoice(episode: string, index: number): string {
  const suffix = index === 0 ? '' : `.${index}`;
  return episode.slice(0, MAX_ID_LENGTH - suffix.length) + suffix;
}

export function episodeOfFirstChoice(episode: string): string {
  return episode.replace(/\.\d+$/, '');
}
