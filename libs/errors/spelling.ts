import { distance } from 'fastest-levenshtein';

/** How an unknown name is answered: with the nearest known one, or else with all of them. */
export function hintFor(name: string, known: readonly string[]): string {
  const nearest = nearestOf(name, known);
  if (nearest !== undefined) return `did you mean "${nearest}"?`;
  return known.length > 0 ? `expected one of ${known.join(', ')}` : 'expected none';
}

/** The known name that was probably meant: mistyped, cut short as `temp`, or drawn out. */
export function nearestOf(name: string, known: readonly string[]): string | undefined {
  const typed = bare(name.slice(0, 64));
  const [nearest] = known
    .map((each) => ({ each, slips: slipsBetween(typed, bare(each)) }))
    .filter(({ each, slips }) => slips <= Math.max(Math.min(2, typed.length / 2), each.length / 3))
    .sort((a, b) => a.slips - b.slips);
  const begins = (word: string, part: string): boolean => part.length > 3 && word.startsWith(part);
  const longer = known.filter((each) => begins(bare(each), typed));
  if (longer.length === 1 && (nearest?.slips ?? 2) > 1) return longer[0];
  return nearest?.each ?? known.find((each) => begins(typed, bare(each)));
}

/** Letters added, dropped or changed. The same letters in another order are one slip. */
export function slipsBetween(a: string, b: string): number {
  const edits = distance(a, b);
  const letters = (word: string): string => Array.from(word).sort().join('');
  return edits === 2 && letters(a) === letters(b) ? 1 : edits;
}

/** The known value that this is, apart from letter case, outer spaces and the kind of separator. */
export function sameWord<T extends string>(text: string, known: readonly T[]): T | undefined {
  if (known.includes(text as T)) return text as T;
  const fold = (word: string): string => word.trim().toLowerCase().replace(/[ -]/g, '_');
  const typed = fold(text);
  return known.find((each) => fold(each) === typed);
}

/** Why a value is not one of those known, for the end of an error message. */
export function notOneOf(value: unknown, known: readonly string[]): string {
  const nearest = typeof value === 'string' ? nearestOf(value, known) : undefined;
  const hint = nearest === undefined ? '' : `; did you mean "${nearest}"?`;
  return `must be one of ${known.join(', ')}, got ${quote(value)}${hint}`;
}

function bare(name: string): string {
  return name.toLowerCase().replace(/[\s_-]/g, '');
}

/** A value as an error message shows it: short, and with control characters escaped. */
export function quote(value: unknown): string {
  if (Array.isArray(value)) return 'an array';
  if (typeof value === 'object' && value !== null) return 'an object';
  if (typeof value === 'number' && !Number.isFinite(value)) return 'NaN or an infinity';
  if (typeof value !== 'string') return String(value);
  return JSON.stringify(value.length > 60 ? `${value.slice(0, 60)}…` : value);
}
