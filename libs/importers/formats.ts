import { isOtlp } from '../otlp/otlp.js';
import { isAiderLine } from './aider/entries.js';
import { readAider } from './aider/history.js';
import { isClaudeCodeLine } from './claude-code/lines.js';
import { readClaudeCode } from './claude-code/transcript.js';
import { isCodexLine } from './codex/lines.js';
import { readCodex } from './codex/rollout.js';
import { readOtlpFile } from './events/otlp.js';
import { isEvent, readOwnEvents } from './events/own.js';
import type { ReadEvents } from './events/record.js';
import { isSuggestionRow, readSuggestions } from './events/suggestions.js';
import type { ReportLine } from './problem.js';
import { readJson } from './reading/json.js';
import { readLines } from './reading/lines.js';
import { readText, type Text } from './reading/text.js';
import type { Turn } from './turns/turn.js';

/** Yields a transcript's turns, in groups that say nothing of each other. */
export type ReadTurns = (text: Text, report: ReportLine, file: string) => AsyncGenerator<Turn[]>;

export type Format = { name: string } & ({ readTurns: ReadTurns } | { readEvents: ReadEvents });

const AIDER: Format = { name: 'aider', readTurns: readAider };
const JSON_FORMATS: (Format & { matches: (value: unknown) => boolean })[] = [
  { name: 'claude-code', matches: isClaudeCodeLine, readTurns: readClaudeCode },
  { name: 'codex', matches: isCodexLine, readTurns: readCodex },
  { name: 'otlp', matches: isOtlp, readEvents: readOtlpFile },
  { name: 'copilot-suggestions', matches: isSuggestionRow, readEvents: readSuggestions },
  { name: 'events', matches: isEvent, readEvents: readOwnEvents },
];

export const KNOWN_FORMATS =
  "Claude Code, aider and Codex CLI transcripts, onpolicy's events, OTLP JSON and Copilot's suggestion telemetry";

// A file shows what it is near its start, so a large stranger is not read through.
const HEAD_VALUES = 100;
const HEAD_LINES = 5000;

export type Detected = { format: Format } | { empty: true } | { unknown: string };

/** Tells a file's format by its content alone. `unknown` says what was found in place of one. */
export async function detectFormat(file: string): Promise<Detected> {
  let [values, faults] = [0, 0];
  let firstFault: string | undefined;
  for await (const json of readJson(untilBinary(readText(file)))) {
    if ('fault' in json) {
      firstFault ??= `line ${json.number}: ${json.fault}`;
      faults++;
    } else {
      values++;
      const format = JSON_FORMATS.find(({ matches }) => matches(json.value));
      // Prose that quotes an event is no file of events, but a title or a cut line may come first.
      if (format && faults <= values + 2) return { format };
    }
    if (values + faults === HEAD_VALUES) break;
  }
  if (values + faults === 0) return { empty: true };

  for await (const line of readLines(untilBinary(readText(file)))) {
    if ('text' in line && isAiderLine(line.text)) return { format: AIDER };
    if (line.number === HEAD_LINES) break;
  }
  return { unknown: firstFault ?? 'JSON of another kind' };
}

async function* untilBinary(text: Text): Text {
  let isFirst = true;
  for await (const piece of text) {
    if (isFirst && typeof piece === 'string' && /\0.*\0/s.test(piece.slice(0, 512))) {
      yield { fault: 'not text' };
      return;
    }
    isFirst = false;
    yield piece;
  }
}
