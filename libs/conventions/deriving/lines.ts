import type { Language } from '../languages.js';

/** A line that holds code or a comment. A string or a comment of many lines is a token of its first. */
export interface Line {
  /** Where it begins among the file's lines, from 0. */
  number: number;
  indent: string;
  tokens: string[];
}

/** One that is never closed takes the rest of its line or file, which keeps this linear. */
const STRING = [
  /"""[^]*?(?:"""|$)|'''[^]*?(?:'''|$)/,
  /`(?:[^`\\]|\\[^])*`?/,
  /"(?:[^"\\\n]|\\[^])*"?|'(?:[^'\\\n]|\\[^])*'?/,
];
const REST = [/[\p{L}\p{N}_$]+/u, /[=!]==?|[<>]=|&&|\|\||\?[?.]|[-=]>|::|\+\+|--|[-+*/:]=|\S|\n/];
const COMMENT = { '//': /\/\/.*|\/\*[^]*?(?:\*\/|$)/, '#': /#.*/ };

const patternOf = (comment: RegExp): RegExp =>
  new RegExp([comment, ...STRING, ...REST].map(({ source }) => source).join('|'), 'gu');
const TOKEN = { '//': patternOf(COMMENT['//']), '#': patternOf(COMMENT['#']) };

export const isString = (token: string): boolean => /^["'`]/.test(token);
export const isComment = (token: string): boolean => /^(\/[/*]|#.)/.test(token);

/** Unlike the tokens of `libs/survival`, these keep what a formatter changes. */
export function linesOf(file: string, language: Language): Line[] {
  const text = file.replaceAll('\r\n', '\n');
  const lines: Line[] = [];
  let line: Line | undefined;
  let [start, number] = [0, 0];
  for (const { 0: token, index } of text.matchAll(TOKEN[language.comment])) {
    if (token === '\n') [line, start] = [undefined, index + 1];
    else if (line) line.tokens.push(token);
    else lines.push((line = { number, indent: text.slice(start, index), tokens: [token] }));
    for (let at = token.indexOf('\n'); at >= 0; at = token.indexOf('\n', at + 1)) number++;
  }
  return lines;
}

/** A token without its style. */
export function fold(token: string): string {
  if (isString(token)) return `"${token.slice(1, -1)}`;
  return token.length > 1
    ? token.replace(/(?<=[a-z\d])_([a-z])/g, (_, c: string) => c.toUpperCase())
    : token;
}

/** A line's code, less a comment, and less the semicolon or comma that ends it. */
export function bodyOf({ tokens }: Line): { body: string[]; ending: string } {
  const code = tokens.filter((token) => !isComment(token));
  const last = code.at(-1);
  return last === ';' || last === ','
    ? { body: code.slice(0, -1), ending: last }
    : { body: code, ending: '' };
}
