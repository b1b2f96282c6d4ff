import { PASSWORD_RULES } from './passwords.js';
import type { Rule } from './rule.js';
import { TOKEN_FORMATS } from './token-formats.js';

/** Where a secret lies in a text. */
export interface Secret {
  kind: string;
  start: number;
  end: number;
}

const FORMATS = Object.entries(TOKEN_FORMATS).map(
  ([kind, sources]) => [kind, new RegExp(`^(?:${sources.join('|')})`)] as const,
);

/** One pass finds them all. */
const tokens: Rule = {
  kind: (secret) => FORMATS.find(([, format]) => format.test(secret))![0],
  pattern: new RegExp(Object.values(TOKEN_FORMATS).flat().join('|'), 'g'),
};

/** Its lines may be numbered, quoted or escaped, and its end may be cut off. */
const privateKey: Rule = {
  kind: 'private_key',
  pattern:
    /-----BEGIN [A-Z\d ]{0,20}PRIVATE KEY(?: BLOCK)?-----(?:[^]{0,120}?[A-Za-z\d+/=]{24,8192}){1,400}(?:[^]{0,120}?-----END [A-Z\d ]{1,40}-----)?/g,
};

const BUILT_IN = [tokens, privateKey, ...PASSWORD_RULES];

/** How far on either side of a cut a secret, with the name that gives it away, is looked for. */
const SEAM = 512;

/** Finds keys and passwords in text. */
export class SecretFinder {
  private readonly rules: Rule[];

  /** `patterns` are regular expressions. Of one with a group named `secret`, only that is secret. */
  constructor(patterns: readonly string[] = []) {
    const own = patterns.map((source): Rule => ({
      kind: 'custom',
      pattern: new RegExp(source, 'g'),
      secretOf: (match) => match.groups?.secret ?? match[0],
    }));
    this.rules = [...BUILT_IN, ...own];
  }

  /** They may overlap, and come in no order. */
  find(text: string): Secret[] {
    const found: Secret[] = [];
    for (const rule of this.rules) {
      const { pattern, kind } = rule;
      pattern.lastIndex = 0;
      for (let match; (match = pattern.exec(text));) {
        if (match[0] === '') pattern.lastIndex++;
        const secret = rule.secretOf ? rule.secretOf(match) : match[0];
        if (!secret || MASKED.test(secret)) continue;
        const start = match.index + Math.max(0, match[0].lastIndexOf(secret));
        const end = start + secret.length;
        found.push({ kind: typeof kind === 'string' ? kind : kind(secret), start, end });
      }
    }
    return found;
  }

  /** Those near the place where one text goes on in another. They are counted from that place. */
  findAcross(first: string, second: string): Secret[] {
    const tail = first.slice(-SEAM);
    return this.find(tail + second.slice(0, SEAM))
      .map(({ kind, start, end }) => ({ kind, start: start - tail.length, end: end - tail.length }))
      .filter(({ end }) => end > 0);
  }

  redact(text: string): string {
    return masked(text, this.find(text));
  }
}

const [OPENING, CLOSING] = ['[REDACTED', ']'];
const MASKED = /^(?:\[REDACTED\**\]?|\*+)$/;

/** A mask has as many bytes as its secret, since a later prompt may count its way into this text. */
export function masked(text: string, secrets: Secret[]): string {
  let [result, done] = ['', 0];
  for (const { start, end } of secrets.toSorted((a, b) => a.start - b.start || b.end - a.end)) {
    if (end <= done) continue;
    const from = Math.max(start, done);
    const bytes = Buffer.byteLength(text.slice(from, end));
    const hasRoom = bytes >= OPENING.length + CLOSING.length;
    result += text.slice(done, from);
    result += hasRoom ? OPENING.padEnd(bytes - CLOSING.length, '*') + CLOSING : '*'.repeat(bytes);
    done = end;
  }
  return result + text.slice(done);
}
