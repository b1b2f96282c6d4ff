import { jsonOf } from '../../text/json.js';
import { startOfPartial } from './answer-text.js';

const OPEN = '<tool_call>';
const CLOSE = '</tool_call>';
const USUAL_CALL = /^\s*\{\s*"name"\s*:\s*"[^"]*"\s*,\s*"arguments"\s*:(.*)\}\s*$/s;

export interface ToolCall {
  readonly name: string;
  /** JSON. Whether it suits the tool is for the caller to judge. */
  readonly arguments: string;
}

export interface Said {
  content: string;
  readonly calls: ToolCall[];
}

/**
 * Splits an answer into content and calls in the form of Hermes and Qwen:
 * `<tool_call>{"name": …, "arguments": …}</tool_call>`. The result does not depend on how the text
 * is cut into pieces. A call is given whole, and one that is not such JSON stays in the content.
 */
export class ToolCallReader {
  private unread = '';
  /** The white space since the last call, which is dropped unless content follows it. */
  private gap: string | undefined;

  /** The last piece may end a call without its closing tag. */
  read(piece: string, isLast: boolean): Said {
    const said: Said = { content: '', calls: [] };
    this.unread += piece;
    while (true) {
      const open = this.unread.indexOf(OPEN);
      if (open < 0) {
        this.say(said, this.take(isLast ? Infinity : startOfPartial(this.unread, [OPEN])));
        return said;
      }
      this.say(said, this.take(open));

      const close = this.unread.indexOf(CLOSE);
      if (close < 0 && !isLast) return said;
      const call = parseCall(this.unread.slice(OPEN.length, close < 0 ? undefined : close));
      const written = this.take(close < 0 ? Infinity : close + CLOSE.length);
      if (call) {
        said.calls.push(call);
        this.gap = '';
      } else {
        this.say(said, written);
      }
    }
  }

  private take(length: number): string {
    const taken = this.unread.slice(0, length);
    this.unread = this.unread.slice(length);
    return taken;
  }

  private say(said: Said, text: string): void {
    if (this.gap !== undefined && text.trim() === '') {
      this.gap += text;
    } else {
      said.content += (this.gap ?? '') + text;
      this.gap = undefined;
    }
  }
}

function parseCall(text: string): ToolCall | undefined {
  const call = jsonOf(text);
  if (typeof call !== 'object' || call === null) return undefined;
  if (!('name' in call && 'arguments' in call) || typeof call.name !== 'string') return undefined;
  // The model's own spelling keeps an integer that a double would round.
  const written = USUAL_CALL.exec(text)?.[1]?.trim() ?? '';
  return {
    name: call.name,
    arguments: jsonOf(written) === undefined ? JSON.stringify(call.arguments) : written,
  };
}
