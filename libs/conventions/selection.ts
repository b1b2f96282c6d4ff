import { hash } from 'node:crypto';
import { LANGUAGES, languageOf, languagesIn } from './languages.js';
import type { ConventionSettings } from './settings.js';
import type { Stored } from './stored.js';

/** The attributes of an inference. Each is a list of ids, with commas between them. */
export const SHOWN = 'conventions_shown';
export const HELD_OUT = 'conventions_held_out';
const PINNED = 'conventions_pinned';

/** What serving needs of a convention. */
export type Served = Pick<Stored, 'id' | 'status' | 'language' | 'text' | 'corrected' | 'gain_low'>;

export interface Occasion {
  conversation_id: string;
  /** A completion gets comments in the language of its file. */
  form: 'chat' | 'completion';
  /** The file that is being written, if the client said. */
  path?: string | null;
  prompt: string;
}

export interface Selection {
  /** For the prompt. It is empty if nothing is to be shown. */
  text: string;
  /** For the inference. */
  attributes: Record<string, string>;
}

export const NOTHING: Selection = { text: '', attributes: {} };

const HEADING = "This team's conventions:";
/** Of each end of a prompt. */
const READ_CHARACTERS = 16_000;

/**
 * Chooses among one scope's conventions. The budget is filled before any lot is drawn, and the room
 * of one that is held out stays empty. So whether one is shown has no bearing on which others are.
 */
export function selectConventions(
  conventions: readonly Served[],
  occasion: Occasion,
  { max_tokens, hold_out }: ConventionSettings,
): Selection {
  const whole = occasion.prompt;
  const prompt =
    whole.length > 2 * READ_CHARACTERS
      ? `${whole.slice(0, READ_CHARACTERS)}\n${whole.slice(-READ_CHARACTERS)}`
      : whole;
  const languages = languagesOf({ ...occasion, prompt }, conventions);
  const relevant = conventions.filter(({ language }) => languages.has(language));
  if (relevant.length === 0) return NOTHING;

  const comment = LANGUAGES.find(({ name }) => name === relevant[0]!.language)?.comment;
  const opening = occasion.form === 'chat' ? '' : `${comment} `;
  const lineOf = ({ language, text }: Served): string =>
    occasion.form === 'chat' ? `- ${language}: ${text}\n` : `${opening}${text}\n`;
  const heading = `${opening}${HEADING}\n`;
  let room = max_tokens - estimateTokens(heading);
  const chosen = byMerit(relevant, prompt).filter((one) => {
    const cost = estimateTokens(lineOf(one));
    if (cost > room) return false;
    room -= cost;
    return true;
  });
  if (chosen.length === 0) return NOTHING;

  // In a fixed order, so that a server's prefix cache outlasts a change of rank.
  chosen.sort((a, b) => (a.id < b.id ? -1 : 1));
  const armOf = ({ id, status }: Served): string => {
    if (status === 'pinned') return PINNED;
    return lotOf(id, occasion.conversation_id) < hold_out ? HELD_OUT : SHOWN;
  };
  const arms = chosen.map(armOf);
  const idsOf = (arm: string): string =>
    chosen.flatMap(({ id }, at) => (arms[at] === arm ? id : [])).join();
  const lines = chosen.filter((_, at) => arms[at] !== HELD_OUT).map(lineOf);
  return {
    text: lines.length > 0 ? heading + lines.join('') : '',
    attributes: Object.fromEntries([SHOWN, HELD_OUT, PINNED].map((arm) => [arm, idsOf(arm)])),
  };
}

/** How editors name the file of a completion. The last is the one that is being written. */
const NAMED_FILE = /(?:^(?:\/\/|#) ?(?:Path|File): ?|<\|file_sep\|>|<filename>)([^\s<]+)/gm;

function languagesOf(
  { form, path, prompt }: Occasion,
  conventions: readonly Served[],
): Set<string> {
  const file = path ?? (form === 'chat' ? null : [...prompt.matchAll(NAMED_FILE)].at(-1)?.[1]);
  if (file) return new Set([languageOf(file)?.name ?? '']);
  const all = new Set(conventions.map(({ language }) => language));
  // With several languages and no file, nobody knows what a comment looks like.
  if (form === 'completion') return all.size === 1 ? all : new Set();
  // An agent often finds its files only later in the turn.
  const named = languagesIn(prompt);
  return named.size > 0 ? named : all;
}

/** Pinned ones, those whose names the prompt has, those that surely help, the most corrected. */
function byMerit(conventions: Served[], prompt: string): Served[] {
  const meritOf = ({ status, text, gain_low, corrected }: Served): number => {
    const quoted = text.match(/`.*?`/g)?.join() ?? '';
    const isMentioned = quoted.match(/[\w$]{3,}/g)?.some((name) => prompt.includes(name)) ?? false;
    const marks = [status === 'pinned', isMentioned, (gain_low ?? 0) > 0];
    return marks.reduce((merit, mark) => 2 * merit + Number(mark), 0) - 1 / (1 + corrected);
  };
  return conventions
    .map((one) => ({ one, merit: meritOf(one) }))
    .sort((a, b) => b.merit - a.merit || (a.one.id < b.one.id ? -1 : 1))
    .map(({ one }) => one);
}

/** From 0 to 1, the same on every gateway. */
function lotOf(id: string, conversation: string): number {
  return hash('sha256', `${id}\0${conversation}`, 'buffer').readUInt32BE() / 2 ** 32;
}

/** A gateway has no tokenizer. This errs high: a token for each mark, line end and four letters. */
export function estimateTokens(text: string): number {
  return text.match(/[A-Za-z][a-z]{0,3}|[^ ]/g)?.length ?? 0;
}
