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

/** Its beginning may be cut off instead, as it is when a long text loses its middle. */
const endOfPrivateKey: Rule = {
  kind: 'private_key',
  pattern:
    /-----END [A-Z\d ]{0,20}PRIVATE KEY(?<=([A-Za-z\d+/=\r\n\\]{64,8192})-----END [A-Z\d ]{11,31})/g,
  secretOf: ([, body]) => body!,
};

const BUILT_IN = [tokens, privateKey, endOfPrivateKey, ...PASSWORD_RULES];

/** How far on either side of a cut a secret, with the name that gives it away, is looked for. */
const SEAM = 512;
/** The same, where a block such as a private key has begun. */
const BLOCK_SEAM = 8192;
/** How much of a match that was no secret is searched again. All of it could take quadratic time. */
const RETRIED = 256;

/** Finds keys and passwords in text. */
export class SecretFinder {
  private readonly rules: Rule[];

  /** `patterns` are regular expressions. Of one with a group named `secret`, only that is secret. */
  constructor(patterns: readonly string[] = []) {
    const own = patterns.map((source): Rule => ({
      kind: 'custom',
      pattern: new RegExp(source, 'dg'),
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
        const matchEnd = match.index + match[0].length;
        // What was passed over may hold one, as in `token = login(password="...")`.
        if (secret === null) pattern.lastIndex = Math.max(match.index + 1, matchEnd - RETRIED);
        if (!secret || MASKED.test(secret)) continue;
        const start =
          match.indices?.groups?.secret?.[0] ?? text.lastIndexOf(secret, matchEnd - secret.length);
        const end = start + secret.length;
        found.push({ kind: typeof kind === 'string' ? kind : kind(secret), start, end });
      }
    }
    return found;
  }

  /** Those near the place where one text goes on in another. They are counted from that place. */
  findAcross(first: string, second: string): Secret[] {
    const reach = first.includes('-----BEGIN ', first.length - BLOCK_SEAM) ? BLOCK_SEAM : SEAM;
    const tail = first.slice(-reach);
    return this.find(tail + second.slice(0, reach))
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
