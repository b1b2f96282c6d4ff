import { hash } from 'node:crypto';

/** Each is a choice of one form among a few, which the rule names in words of ours. */
const STYLES = {
  quotes: { single: 'Put strings in single quotes.', double: 'Put strings in double quotes.' },
  indent: {
    tab: 'Indent with tabs.',
    2: 'Indent by 2 spaces.',
    3: 'Indent by 3 spaces.',
    4: 'Indent by 4 spaces.',
    8: 'Indent by 8 spaces.',
  },
  naming: {
    snake: 'Name variables and functions in snake_case.',
    camel: 'Name variables and functions in camelCase.',
  },
  semicolons: {
    present: 'End statements with a semicolon.',
    absent: 'Put no semicolon at the end of a statement.',
  },
  trailing_commas: {
    present: 'End the last item of a multi-line list with a comma.',
    absent: 'Put no comma after the last item of a list.',
  },
  comments: { absent: 'Add no comments unless asked.' },
} satisfies Record<string, Record<string, string>>;

export type Style = keyof typeof STYLES;

/** What the assistant wrote, and what people made of it. */
export interface Rule {
  language: string;
  /** A `Style`; `tokens`, for a few that were replaced; or `call`, for a statement that was removed. */
  kind: string;
  written: string;
  preferred: string;
}

export const isStyle = (kind: string): kind is Style => Object.hasOwn(STYLES, kind);

/** Edit survival cannot see these, so a reward that does not move says nothing against them. */
export const isFormatting = (kind: string): boolean =>
  ['quotes', 'indent', 'semicolons', 'trailing_commas'].includes(kind);

/** Only a template, and tokens that `isInert` passed, ever reach a prompt. */
export function textOfRule({ kind, written, preferred }: Rule): string {
  if (isStyle(kind)) return (STYLES[kind] as Record<string, string>)[preferred]!;
  if (kind === 'call') return `Add no calls of \`${written}\`.`;
  if (preferred === '') return `Leave out \`${written}\`.`;
  return `Write \`${preferred}\` instead of \`${written}\`.`;
}

/** Rules that read alike share an id, and no two scopes or policies do. */
export function idOf(policy: string, scope: string, rule: Rule): string {
  const written = isStyle(rule.kind) ? '' : rule.written;
  const parts = [policy, scope, rule.language, rule.kind, written, rule.preferred];
  return hash('sha256', JSON.stringify(parts)).slice(0, 12);
}

/** Whether a model could not follow both. */
export function conflicts(a: Rule, b: Rule): boolean {
  if (a.language !== b.language || a.kind !== b.kind) return false;
  if (isStyle(a.kind) || a.written === b.written) return a.preferred !== b.preferred;
  return a.written === b.preferred && a.preferred === b.written;
}

/** Whether both put in the same tokens, as do `await fetch` for `fetch` and `return await` for `return`. */
export function insertAlike(a: Rule, b: Rule): boolean {
  return a.language === b.language && insertedBy(a) !== null && insertedBy(a) === insertedBy(b);
}

function insertedBy({ kind, written, preferred }: Rule): string | null {
  if (kind !== 'tokens') return null;
  const tokens = preferred.match(/[\w$]+|\S/g) ?? ([] as string[]);
  if (tokens[0] === written) return tokens.slice(1).join(' ');
  return tokens.at(-1) === written ? tokens.slice(0, -1).join(' ') : null;
}

const MOST_TOKENS = 5;
const MOST_CHARACTERS = 32;
const MOST_WORDS = 4;
const NAME = /^[A-Za-z_$][A-Za-z_$]*\d{0,2}[A-Za-z_$]*$/;
const MARK = /^[-+*/%=!<>&|?:.,@~^()[\]{}]{1,3}$/;

export const isName = (token: string): boolean => /^[A-Za-z_$]/.test(token);

/**
 * Whether tokens may be quoted in a teammate's prompt: too few words for a sentence, and no string,
 * number, comment or name that looks like a key.
 */
export function isInert(tokens: readonly string[]): boolean {
  const text = tokens.join('');
  if (tokens.length > MOST_TOKENS || text.length > MOST_CHARACTERS) return false;
  if (!tokens.every((token) => NAME.test(token) || MARK.test(token))) return false;
  // These would end a comment, or spell a model's special token.
  if (/\*\/|<[|/]|\|>|<\w+>|\[\/?[A-Z_]+\]/.test(text)) return false;
  const words = tokens.flatMap((token) => token.match(/[A-Z]?[a-z]+|[A-Z]+(?![a-z])/g) ?? []);
  return words.length <= MOST_WORDS && words.every(({ length }) => length <= 14);
}

const JOINS = /^(\.|\?\.|::|[([@!])$/;
const CLINGS = /^(\.|\?\.|::|[()[\],:])$/;

/** Tokens as a person would space them. */
export function spell(tokens: readonly string[]): string {
  const isTight = (at: number): boolean =>
    at === 0 || JOINS.test(tokens[at - 1]!) || CLINGS.test(tokens[at]!);
  return tokens.map((token, at) => (isTight(at) ? token : ` ${token}`)).join('');
}
