/** Enough tokens to hold a whole character, which is at most four bytes. */
const CONTEXT_TOKENS = 4;
/** What a decoder writes for the bytes of a character that has not ended. */
const UNFINISHED = '\uFFFD';

/**
 * Turns an answer's tokens into text as they are drawn. What it releases is final: it holds back
 * an unfinished character, and an ending that may yet become a stop string.
 */
export class AnswerText {
  /** The stop string that ended the text, once one has. */
  stopString: string | null = null;
  private context: readonly number[];
  /** Tokens whose text ends in an unfinished character. */
  private pending: number[] = [];
  private held = '';

  constructor(
    private readonly decode: (tokens: readonly number[]) => string,
    prompt: readonly number[],
    private readonly stops: readonly string[],
  ) {
    this.context = prompt.slice(-CONTEXT_TOKENS);
  }

  /** Gives the text that this token makes final. */
  push(token: number): string {
    this.pending.push(token);
    const text = this.held + this.pendingText();
    const stop = firstStop(text, this.stops);
    if (stop) {
      this.stopString = stop.string;
      this.pending = [];
      this.held = '';
      return text.slice(0, stop.at);
    }
    if (text.endsWith(UNFINISHED)) return '';

    this.context = [...this.context, ...this.pending].slice(-CONTEXT_TOKENS);
    this.pending = [];
    const end = startOfPartial(text, this.stops);
    this.held = text.slice(end);
    return text.slice(0, end);
  }

  /** What is still held back when the answer ends. */
  rest(): string {
    return this.held + this.pendingText();
  }

  /** Decodes after what came before, since some tokenizers drop a text's leading space. */
  private pendingText(): string {
    const before = this.decode(this.context);
    const whole = this.decode([...this.context, ...this.pending]);
    return whole.startsWith(before) ? whole.slice(before.length) : this.decode(this.pending);
  }
}

/** Where the longest ending of `text` that begins one of `marks` starts; its length if none does. */
export function startOfPartial(text: string, marks: readonly string[]): number {
  const longest = Math.max(0, ...marks.map(({ length }) => length));
  for (let at = Math.max(0, text.length - longest); at < text.length; at++) {
    const ending = text.slice(at);
    if (marks.some((mark) => mark.startsWith(ending))) return at;
  }
  return text.length;
}

function firstStop(
  text: string,
  stops: readonly string[],
): { string: string; at: number } | undefined {
  return stops
    .map((string) => ({ string, at: text.indexOf(string) }))
    .filter(({ at }) => at >= 0)
    .sort((a, b) => a.at - b.at)[0];
}
