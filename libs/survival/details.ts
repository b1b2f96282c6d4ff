// What tokens leave out, for an edit that changed nothing else.
import { code, codeAt, FIRST_HASH, isQuote, Kind, kindOf, mix } from './characters.js';
import { endOfLine, type Tokens } from './tokens.js';

/** Each has one number for each token. */
export interface Details {
  /** How many blocks hold it, where a block is the lines indented under one that ends in `:`. */
  depth: Int32Array;
  /** Its length, with the parentheses, quotes and commas that belong to it. */
  spelling: Int32Array;
  /** A hash of all that lies between it and the token before. */
  layout: Int32Array;
}

const CLOSE = code(')');
const COLON = code(':');
const COMMA = code(',');
const HASH = code('#');
const OPEN = code('(');
const RETURN = code('\r');
const SEMICOLON = code(';');
const TAB = code('\t');
const TAB_WIDTH = 8;
const CLOSERS = new Set(Array.from(')]}', code));

export function detailsOf(tokens: Tokens): Details {
  return { depth: depthsOf(tokens), spelling: spellingsOf(tokens), layout: layoutsOf(tokens) };
}

function depthsOf(tokens: Tokens): Int32Array {
  const depths = new Int32Array(tokens.count);
  const blocks: number[] = [];
  for (let start = 0, end; start < tokens.count; start = end) {
    end = endOfLine(tokens, start);
    let comment = start;
    while (comment < end && tokens.ids[comment] !== HASH) comment++;
    const indent = indentOf(tokens.text, tokens.starts[start]!);
    let depth = blocks.length;
    while (depth > 0 && blocks[depth - 1]! >= indent) depth--;
    for (let at = start; at < end; at++) depths[at] = depth;
    // A comment neither ends a block nor opens one.
    if (comment === start) continue;
    blocks.length = depth;
    if (tokens.ids[comment - 1] === COLON || tokens.ids[end - 1] === COLON) blocks.push(indent);
  }
  return depths;
}

function indentOf(text: string, within: number): number {
  let indent = 0;
  for (let at = within - 1; at >= 0; at--) {
    const character = text.charCodeAt(at);
    const kind = kindOf(character);
    if (kind === Kind.LineEnd) break;
    if (kind !== Kind.Space) indent = 0;
    else if (character !== 0xfeff) indent += character === TAB ? TAB_WIDTH : 1;
  }
  return indent;
}

/** Which token a mark belongs to does not depend on line breaks, so that rewrapping keeps it. */
function spellingsOf({ text, count, starts, sizes }: Tokens): Int32Array {
  const spellings = sizes.slice(0, count);
  for (let next = 0, at = 0; next <= count && count > 0; next++) {
    const end = next < count ? starts[next]! : text.length;
    for (let touches = true; at < end; at++) {
      const mark = text.charCodeAt(at);
      const kind = kindOf(mark);
      if (kind === Kind.Space || kind === Kind.LineEnd) touches = false;
      if (kind !== Kind.Optional || mark === SEMICOLON) continue;
      if (mark === COMMA && isTrailing(text, at)) continue;
      const opens: boolean =
        mark === OPEN ? codeAt(text, at + 1) !== CLOSE : isQuote(mark) && !touches;
      touches &&= !opens;
      spellings[Math.max(0, Math.min(opens ? next : next - 1, count - 1))]!++;
    }
    if (next < count) at += sizes[next]!;
  }
  return spellings;
}

function isTrailing(text: string, comma: number): boolean {
  let at = comma + 1;
  while (at < text.length && text.charCodeAt(at) <= 0x20) at++;
  return CLOSERS.has(codeAt(text, at));
}

function layoutsOf({ text, count, starts, sizes }: Tokens): Int32Array {
  const layouts = new Int32Array(count);
  for (let next = 1; next < count; next++) {
    let hash = FIRST_HASH;
    for (let at = starts[next - 1]! + sizes[next - 1]!; at < starts[next]!; at++) {
      if (text.charCodeAt(at) !== RETURN) hash = mix(hash, text.charCodeAt(at));
    }
    layouts[next] = hash;
  }
  return layouts;
}
