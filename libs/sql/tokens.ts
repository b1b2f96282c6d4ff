// Reads a statement as `formatQuerySingleLine` renders its parse: with no comments, one way to
// write a string, one way to quote a name, and keywords in capitals.
import { malformed } from './errors.js';

export interface Token {
  kind: 'word' | 'quoted' | 'string' | 'mark';
  /** Without its quotes. An escape is left as it is: no name that matters is rendered with one. */
  text: string;
}

const STRING = /'[^'\\]*(?:\\.[^'\\]*)*'/.source;
const QUOTED = /`[^`\\]*(?:\\.[^`\\]*)*`/.source;
const MARK = /->|(?!--|\/[/*])[-+*/%()[\]{}<>=!?:;,.|^@]/.source;
const TOKEN = new RegExp(`(\\w+)|(${QUOTED})|(${STRING})|(${MARK})|[^ ]`, 'gs');
const IDENTIFIER_PARAMETER = new RegExp(`${STRING}|${QUOTED}|\\{(\\w+):Identifier\\}`, 'gs');

/** Refuses whatever ClickHouse could split in another way, such as a comment or a heredoc. */
export function tokenize(statement: string): Token[] {
  return [...statement.matchAll(TOKEN)].map(
    ({ 0: text, 1: word, 2: quoted, 3: string, 4: mark }) => {
      if (word ?? mark) return { kind: word ? 'word' : 'mark', text };
      if (quoted ?? string) return { kind: quoted ? 'quoted' : 'string', text: text.slice(1, -1) };
      throw malformed(`the query cannot be checked, for the ${text} in it`);
    },
  );
}

/** Writes in the names that parameters stand for, so that they are checked as any other. */
export function withNames(statement: string, parameters: Map<string, string>): string {
  return statement.replace(IDENTIFIER_PARAMETER, (whole, parameter?: string) => {
    const name = parameter === undefined ? undefined : parameters.get(parameter);
    if (name === undefined) return whole;
    return `\`${name.replace(/[\\`]/g, '\\$&').replaceAll('\0', '\\0')}\``;
  });
}

export const isName = (token?: Token): token is Token =>
  token?.kind === 'word' || token?.kind === 'quoted';

/** Whether it is one of these keywords or marks. */
export const is = (token: Token | undefined, ...texts: string[]): boolean =>
  (token?.kind === 'word' || token?.kind === 'mark') && texts.includes(token.text);

const depthChange = (token: Token): number =>
  Number(is(token, '(', '[', '{')) - Number(is(token, ')', ']', '}'));

/** The tokens that lie within no bracket. */
export function outermost(tokens: Token[]): Token[] {
  let depth = 0;
  return tokens.filter((token) => {
    depth += depthChange(token);
    return depth === 0 && depthChange(token) === 0;
  });
}

/** What the commas separate, within the bracket that opens at `start`. */
export function itemsAt(tokens: Token[], start: number): Token[][] {
  const items: Token[][] = [[]];
  for (let at = start + 1, depth = 1; at < tokens.length; at++) {
    const token = tokens[at]!;
    depth += depthChange(token);
    if (depth === 0) break;
    if (depth === 1 && is(token, ',')) items.push([]);
    else items.at(-1)!.push(token);
  }
  return items;
}
