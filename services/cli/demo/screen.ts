import type { Comparison } from '../../../libs/records/types.js';
import { printComparisons } from '../comparisons.js';
import type { Table } from './tables.js';
import { note, print, printJson, ProgressLine } from '../terminal.js';

/** What the demo prints. With `--json`, stdout has the rows alone, and the prose goes to stderr. */
export class Screen {
  private readonly progress = new ProgressLine();

  constructor(private readonly json = false) {}

  readonly show = (activity: string): void => this.progress.show(activity);

  say(...lines: string[]): void {
    this.progress.clear();
    for (const line of lines) (this.json ? note : print)(line);
  }

  /** For `--json`: what the prose alone would say otherwise. */
  record(line: object): void {
    if (this.json) printJson(line);
  }

  compare(comparisons: Comparison[]): void {
    this.progress.clear();
    if (this.json) for (const comparison of comparisons) this.record(comparison);
    else printComparisons(comparisons);
  }

  async printRows<Row>(
    table: Table<Row>,
    rows: AsyncIterable<Row> | Iterable<Row>,
  ): Promise<Row[]> {
    const printed: Row[] = [];
    if (!this.json) this.say('', table.header);
    try {
      for await (const row of rows) {
        this.progress.clear();
        if (this.json) printJson(row);
        else print(table.lineOf(row));
        printed.push(row);
      }
    } finally {
      this.progress.clear();
    }
    this.say('');
    return printed;
  }
}
