import { MAX_CHARACTERS, type TextLine } from './lines.js';

const BETWEEN_VALUES = /[\s,[\]]/;

/**
 * Cuts JSON into its outermost objects as it streams by, whether they stand alone or in arrays. It
 * only matches brackets, so a malformed object costs its neighbours nothing while those balance.
 */
export class JsonSplitter {
  /** The line that it has reached. */
  line = 1;

  private open: { number: number; text: string; length: number } | undefined;
  private arrays = 0;
  private depth = 0;
  private inString = false;
  private escaped = false;

  *push(text: string): Generator<TextLine> {
    let start = 0;
    for (let index = 0; index < text.length; index++) {
      const character = text[index]!;
      if (!this.open && !BETWEEN_VALUES.test(character)) {
        this.open = { number: this.line, text: '', length: 0 };
        start = index;
      }
      if (this.open && this.ends(character)) {
        this.hold(text.slice(start, character === '}' ? index + 1 : index));
        yield this.finish();
      }
      if (character === '\n') this.line++;
      else if (!this.open && character === '[') this.arrays++;
      else if (!this.open && character === ']') this.arrays--;
    }
    if (this.open) this.hold(text.slice(start));
  }

  *end(): Generator<TextLine> {
    if (this.open) yield this.finish();
    else if (this.arrays > 0) yield { number: this.line, fault: 'the array is cut off' };
  }

  private ends(character: string): boolean {
    if (this.inString && character !== '\n') {
      this.inString = this.escaped || character !== '"';
      this.escaped = !this.escaped && character === '\\';
      return false;
    }
    // No string holds a line end, so a lost quotation mark spoils no other line.
    this.inString = character === '"';
    this.escaped = false;
    if (character === '{') this.depth++;
    if (character === '}') return --this.depth <= 0;
    return this.depth === 0 && ',]\n'.includes(character);
  }

  private hold(text: string): void {
    const open = this.open!;
    open.length += text.length;
    open.text = open.length > MAX_CHARACTERS ? '' : open.text + text;
  }

  private finish(): TextLine {
    const { number, text, length } = this.open!;
    this.open = undefined;
    this.depth = 0;
    return length > MAX_CHARACTERS
      ? { number, fault: `over ${MAX_CHARACTERS} characters long` }
      : { number, text };
  }
}
