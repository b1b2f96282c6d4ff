import { parseTime } from '../../events/time.js';
import type { ReportLine } from '../problem.js';
import { readLines } from '../reading/lines.js';
import type { Text } from '../reading/text.js';

export type Entry =
  | { type: 'start'; at: number | undefined }
  | { type: 'user' | 'reply'; text: string }
  /** The first line of something that aider itself said. */
  | { type: 'notice'; text: string };

const START = /^# aider chat started at (.*)/;
const PREFIXED = /^(>|####)(?:\s|$)(.*)/s;
const HARD_BREAK = /\S {2}\s*$/;
/** Only a reply comes before these. */
const AFTER_REPLY = /^> (Tokens: \d|Applied edit to |The LLM did not conform)/;
const MAX_ENTRY_LINES = 100_000;

/** Whether a line shows that aider wrote its file, whose start may have been cut away. */
export function isAiderLine(line: string): boolean {
  return /^(# aider chat started at \d|> Aider v\d|> Applied edit to )/.test(line);
}

export async function* readEntries(text: Text, report: ReportLine): AsyncGenerator<Entry> {
  const entries = new Entries();
  for await (const line of readLines(text)) {
    if ('fault' in line) report(line.number, line.fault);
    else yield* entries.add(line.text);
  }
  yield* entries.finish();
}

/**
 * Aider puts `####` before each of the user's lines and `>` before each of its own notices, and ends
 * both with two spaces. A reply is written bare, so those spaces tell a notice from a quotation in
 * a reply, a message from a heading, and the end of a command's output. Where an editor has removed
 * them, the blank lines must do: one comes before a reply, and two between it and a message.
 */
class Entries {
  /** `output` is the rest of a notice. */
  private open: { type: 'user' | 'reply' | 'output'; lines: string[] } | undefined;
  /** What was added to the end of every line, as a start's heading shows: aider ends it with nothing. */
  private padding = '';
  private hasBreaks = false;
  /** Whether a notice has followed a reply, as in a file that aider laid out. */
  private isRegular = false;
  private blanks = 0;
  private isAfterNotice = false;

  *add(padded: string): Generator<Entry> {
    const start = START.exec(padded)?.[1];
    if (start === undefined) {
      const line = this.unpad(padded);
      yield* this.addLine(line);
      this.blanks = line.trim() === '' ? this.blanks + 1 : 0;
      return;
    }
    yield* this.finish();
    this.padding = start.slice(start.trimEnd().length);
    this.hasBreaks = this.isAfterNotice = false;
    yield { type: 'start', at: parseTime(start.trim()) ?? undefined };
  }

  *finish(): Generator<Entry> {
    const { open } = this;
    if (open && open.type !== 'output')
      yield { type: open.type, text: open.lines.join('\n').trim() };
    this.open = undefined;
  }

  private unpad(line: string): string {
    if (line.trim() === '') return line.replace(this.padding, '');
    const bare = line.slice(0, line.length - this.padding.length);
    // Aider leaves no single space, so that too shows that only some lines were padded.
    if (!line.endsWith(this.padding) || /^(>|####).*\S $/.test(bare)) this.padding = '';
    return this.padding ? bare : line;
  }

  private *addLine(line: string): Generator<Entry> {
    const [, prefix, rest = ''] = PREFIXED.exec(line) ?? [];
    const broken = HARD_BREAK.test(line);
    this.hasBreaks ||= broken && prefix !== undefined;
    const continuesNotice = this.isAfterNotice && !this.hasBreaks;
    this.isAfterNotice = false;

    if (AFTER_REPLY.test(line)) {
      // The end of the output was missed, and the reply is somewhere in it.
      if (this.open?.type === 'output' && !this.hasBreaks) this.open.type = 'reply';
      this.isRegular = true;
    } else if (this.open?.type === 'output' && this.hasBreaks) {
      if (broken) this.open = undefined;
      return;
    } else if (prefix === undefined || (!broken && this.isPartOfText(line))) {
      if (this.open?.type === 'user') yield* this.finish();
      if (line.trim() !== '')
        this.open ??= { type: continuesNotice ? 'output' : 'reply', lines: [] };
      if (this.open && this.open.lines.length < MAX_ENTRY_LINES) this.open.lines.push(line);
      return;
    }

    if (prefix === '>' || this.open?.type !== 'user') yield* this.finish();
    if (prefix === '####') {
      (this.open ??= { type: 'user', lines: [] }).lines.push(rest.trimEnd());
      return;
    }
    yield { type: 'notice', text: rest.trim() };
    this.isAfterNotice = true;
    if (this.hasBreaks && !broken && !AFTER_REPLY.test(line))
      this.open = { type: 'output', lines: [] };
  }

  /** Whether a prefix on a line that does not end in two spaces is the open text's own. */
  private isPartOfText(line: string): boolean {
    // Test runners point at a line of code so.
    if (this.open?.type === 'output') return line.startsWith('>  ');
    if (this.open?.type !== 'reply') return false;
    return this.hasBreaks || (line.startsWith('####') && this.isRegular && this.blanks < 2);
  }
}
