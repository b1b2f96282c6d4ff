import type { ReportLine } from '../problem.js';
import { readValues } from '../reading/json.js';
import type { Text } from '../reading/text.js';
import type { Turn } from '../turns/turn.js';
import { parseLine } from './lines.js';
import { TurnTree } from './turn-tree.js';

/** The turns of one Claude Code transcript. What cannot be read is reported and left out. */
export async function* readClaudeCode(text: Text, report: ReportLine): AsyncGenerator<Turn[]> {
  const tree = new TurnTree();
  for await (const { number, value } of readValues(text, report)) {
    const line = parseLine(value);
    if (line.type === 'unreadable') report(number, line.fault);
    else if (line.type !== 'other') tree.add(line);
  }
  yield tree.turns;
}
