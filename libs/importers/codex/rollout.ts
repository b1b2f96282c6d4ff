import type { ReportLine } from '../problem.js';
import { readValues } from '../reading/json.js';
import type { Text } from '../reading/text.js';
import type { Turn } from '../turns/turn.js';
import { parseLine } from './lines.js';
import { Thread } from './thread.js';

/** The turns of one Codex CLI rollout. What cannot be read is reported and left out. */
export async function* readCodex(text: Text, report: ReportLine): AsyncGenerator<Turn[]> {
  const thread = new Thread();
  for await (const { number, value } of readValues(text, report)) {
    const line = parseLine(value);
    if ('fault' in line) report(number, line.fault);
    else thread.add(line.item, line.at);
  }
  yield thread.turns;
}
