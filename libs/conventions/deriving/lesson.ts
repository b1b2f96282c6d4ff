import { hash } from 'node:crypto';
import { languageOf } from '../languages.js';
import { findChanges, type Change } from './changes.js';
import { fatesOf, type Texts } from './fates.js';

/** All that is kept of one checked edit. */
export interface Lesson {
  language: string;
  /** Digests of what the assistant wrote, and of the file as it was checked. */
  edit: string;
  file: string;
  /** Each `site` of a change that could have been made, between spaces. */
  sites: string;
  changes: Change[];
  tokens: number;
  changedTokens: number;
}

const digest = (text: string): string => hash('sha256', text, 'base64').slice(0, 16);

/** Null if the edit can teach nothing, for its language or for what became of it. */
export function lessonOf(path: string, texts: Texts): Lesson | null {
  const language = languageOf(path);
  const fates = language && fatesOf(texts, language);
  if (!fates) return null;
  const { sites, ...findings } = findChanges(fates);
  if (sites.length === 0) return null;
  // A clone, since a slice of a file would keep the whole file in memory.
  return structuredClone({
    language: language.name,
    edit: digest(fates.written.map(({ line }) => line.tokens.join(' ')).join('\n')),
    file: digest(texts.current),
    sites: ` ${sites.join(' ')} `,
    ...findings,
  });
}
