import { isInert, isName, spell, type Rule, type Style } from '../rules.js';
import type { Fate, Fates } from './fates.js';
import { bodyOf, fold, isComment, isString, type Line } from './lines.js';
import { gapsOf, match, type Gap } from './matching.js';

/** One correction, made general. */
export interface Change extends Omit<Rule, 'language'> {
  /** What marks a place where it could have been made. Null if it only speaks against another. */
  site: string | null;
  /** What went and what came, without the neighbour that anchors an insertion. */
  went: string;
  came: string;
}

export interface Findings {
  /** Holds each place's `site` between spaces. It has no string, number or comment. */
  sites: string[];
  changes: Change[];
  tokens: number;
  changedTokens: number;
}

const DECLARES = /^(const|let|var|val|def|function|fn|func|fun)$/;
const QUOTES: Record<string, string> = { '"': 'double', "'": 'single' };

/** All that was corrected in an edit, and all that could have been. */
export function findChanges({ written, added }: Fates): Findings {
  const found: Findings = { sites: [], changes: [], tokens: 0, changedTokens: 0 };
  const note = (kind: Style | 'call', was: string | null, is: string | null): void => {
    if (was === null || is === null) return;
    const site = `${kind}\0${was}`;
    found.sites.push(site);
    if (was !== is) found.changes.push(changeOf(kind, was, is, site));
  };
  const kept = written.filter((fate): fate is Fate & { now: Line } => fate.now !== null);
  // An edit that was mostly thrown away says that it was wrong, and nothing of its style.
  const code = written.filter(({ line }) => !line.tokens.every(isComment));
  if (kept.length === 0 || 2 * code.filter(({ now }) => now).length < code.length) return found;

  for (const { line, now, isRemoved } of written) {
    if (!now && !isRemoved) continue;
    const callee = calleeOf(line);
    note('call', callee, now ? callee : '');
    if (hasComment(line))
      note('comments', 'present', now && hasComment(now) ? 'present' : 'absent');
  }
  for (const line of added) {
    const callee = calleeOf(line);
    if (callee) found.changes.push(changeOf('call', '', callee, null));
    if (hasComment(line)) found.changes.push(changeOf('comments', 'absent', 'present', null));
  }
  note('indent', indentOf(kept.map(({ line }) => line)), indentOf(kept.map(({ now }) => now)));

  for (const { line, now, next } of kept) {
    const [was, is] = [bodyOf(line), bodyOf(now)];
    const places = match(was.body.map(fold), is.body.map(fold));
    if (!places || was.body.length === 0) continue;
    if (/[\w)\]"'`]$/.test(was.body.at(-1)!)) {
      const [before, after] = [was.ending, is.ending];
      const endsIn = (kind: Style, mark: string): void => {
        if ([before, after].some((ending) => ending !== '' && ending !== mark)) return;
        note(kind, before ? 'present' : 'absent', after ? 'present' : 'absent');
      };
      endsIn('semicolons', ';');
      if (/^[)\]}]$/.test(next)) endsIn('trailing_commas', ',');
    }
    for (const [at, token] of was.body.entries()) {
      const partner = is.body[places[at]!];
      if (partner === undefined) found.changedTokens++;
      else if (isString(token)) note('quotes', quotesOf(token), quotesOf(partner));
      else if (isDeclared(was.body, at)) note('naming', caseOf(token), caseOf(partner));
    }
    found.tokens += was.body.length;
    found.sites.push(...was.body.map((token) => (isInert([token]) ? token : '\0')), '\0');
    for (const gap of joined(gapsOf(places, is.body.length), was.body)) {
      found.changes.push(...tokenChanges(was.body, is.body, gap));
    }
  }
  return found;
}

function changeOf(kind: string, written: string, preferred: string, site: string | null): Change {
  return { kind, written, preferred, site, went: written, came: preferred };
}

/** `console.log` to `logger.info` is one change, though the dot stayed. */
function joined(gaps: Gap[], tokens: string[]): Gap[] {
  const whole: Gap[] = [];
  for (const gap of gaps) {
    const last = whole.at(-1);
    if (last && last.end + 1 === gap.start && tokens[last.end] === '.') {
      Object.assign(last, { end: gap.end, otherEnd: gap.otherEnd });
    } else whole.push(gap);
  }
  return whole;
}

/** An insertion needs a name beside it to say where it goes, and either neighbour may be the one. */
function tokenChanges(was: string[], is: string[], gap: Gap): Change[] {
  const [went, came] = [was.slice(gap.start, gap.end), is.slice(gap.otherStart, gap.otherEnd)];
  const [previous = '', next = ''] = [was[gap.start - 1], was[gap.end]];
  const forms: [string[], string[]][] = went.length > 0 ? [[went, came]] : [];
  if (went.length === 0 && isName(previous)) forms.push([[previous], [previous, ...came]]);
  if (went.length === 0 && isName(next)) forms.push([[next], [...came, next]]);
  // Half of a pair of brackets is no advice.
  const isWhole = (tokens: string[]): boolean => isInert(tokens) && isBalanced(tokens);
  return forms
    .filter((form) => form.every(isWhole))
    .map(([written, preferred]) => ({
      ...changeOf('tokens', spell(written), spell(preferred), written.join(' ')),
      went: spell(went),
      came: spell(came),
    }));
}

function isBalanced(tokens: string[]): boolean {
  let depth = 0;
  for (const token of tokens) {
    depth += Number(/^[([{]$/.test(token)) - Number(/^[)\]}]$/.test(token));
    if (depth < 0) return false;
  }
  return depth === 0;
}

const hasComment = ({ tokens }: Line): boolean => tokens.some(isComment);

/** Of a line that is one call and nothing else. */
function calleeOf(line: Line): string | null {
  const { body } = bodyOf(line);
  const callee = body.slice(0, Math.max(0, body.indexOf('(')));
  const isCall = body.at(-1) === ')' && /^[\w$]+( \. [\w$]+)*( !)?$/.test(callee.join(' '));
  const isKeyword = /^(if|for|while|switch|catch|return)$/.test(callee[0] ?? '');
  return isCall && !isKeyword && isInert(callee) ? callee.join('') : null;
}

/** A string that holds a quote has a reason of its own for the other kind. */
function quotesOf(token: string): string | null {
  return /["']/.test(token.slice(1, -1)) ? null : (QUOTES[token[0]!] ?? null);
}

/** A library's names are not the team's to choose. */
function isDeclared(tokens: string[], at: number): boolean {
  return DECLARES.test(tokens[at - 1] ?? '') || (at <= 1 && /^:?=$/.test(tokens[at + 1] ?? ''));
}

function caseOf(name: string): string | null {
  if (/^[a-z][a-z\d]*(_[a-z\d]+)+$/.test(name)) return 'snake';
  return /^[a-z][a-z\d]*[A-Z][A-Za-z\d]*$/.test(name) ? 'camel' : null;
}

/** Tabs, if most lines have them, or the least step by which a line goes deeper than the one before. */
function indentOf(lines: Line[]): string | null {
  const indents = lines.map(({ indent }) => indent).filter((indent) => !indent.includes('\t'));
  if (lines.length - indents.length > indents.filter((indent) => indent !== '').length)
    return 'tab';
  const steps = indents.slice(1).map(({ length }, at) => length - indents[at]!.length);
  const least = Math.min(...steps.filter((step) => step > 0));
  return [2, 3, 4, 8].includes(least) ? String(least) : null;
}
