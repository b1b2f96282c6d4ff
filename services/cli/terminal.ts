import { once } from 'node:events';
import { pino, type Logger } from 'pino';
import { withoutSecrets } from '../../libs/errors/secrets.js';
import { withoutControls } from '../../libs/text/json.js';

/** A line for a person. Any part of it may be users' text. */
export function print(line = ''): void {
  process.stdout.write(`${printable(line)}\n`);
}

/** A line for a program. It parses to the same value, and holds nothing that a terminal obeys. */
export function printJson(value: unknown): void {
  process.stdout.write(`${withoutControls(JSON.stringify(value))}\n`);
}

/** A line for the user on stderr, apart from a command's result. */
export function note(text: string): void {
  process.stderr.write(`${printable(withoutSecrets(text))}\n`);
}

/** Text from outside, without the characters that a terminal would obey, or reorder a line for. */
export function printable(text: string): string {
  return text.replace(/[^\P{Cc}\n\t]|\p{Bidi_Control}/gu, '\uFFFD');
}

/** Columns as wide as their widest cell. Numbers go to the right, and no cell begins a row. */
export function printTable(header: string[], rows: (string | number)[][]): void {
  const widths = header.map((title, column) =>
    Math.max(title.length, ...rows.map((row) => String(row[column]).length)),
  );
  for (const row of [header, ...rows]) {
    const cells = row.map((cell, column) =>
      typeof rows[0]?.[column] === 'number'
        ? String(cell).padStart(widths[column]!)
        : String(cell)
            .replace(/[\n\t]/g, ' ')
            .padEnd(widths[column]!),
    );
    print(cells.join('  ').trimEnd());
  }
}

/** One line on stderr that is rewritten in place. Off a terminal, each new stage gets a line. */
export class ProgressLine {
  private stage = '';

  show(text: string): void {
    const stage = text.replace(/,.*/, '');
    if (process.stderr.isTTY) process.stderr.write(`\r\x1b[K${printable(text)}`);
    else if (stage !== this.stage) process.stderr.write(`${printable(stage)}\n`);
    this.stage = stage;
  }

  clear(): void {
    if (process.stderr.isTTY) process.stderr.write('\r\x1b[K');
  }
}

const BAR_WIDTH = 24;

/** A bar on stderr, drawn only on a terminal. */
export class ProgressBar {
  private drawn = '';

  show(label: string, share: number): void {
    const bar = '█'.repeat(Math.floor(share * BAR_WIDTH)).padEnd(BAR_WIDTH, '░');
    this.draw(`${bar} ${Math.floor(share * 100)}% ${label}`);
  }

  clear(): void {
    this.draw('');
  }

  private draw(text: string): void {
    if (process.stderr.isTTY && text !== this.drawn)
      process.stderr.write(`\r\x1b[K${printable(text)}`);
    this.drawn = text;
  }
}

/** Logs go to stderr, which leaves stdout to a command's result. */
export function createLogger(level: string): Logger {
  const formatters = { level: (label: string): object => ({ level: label }) };
  const hooks = {
    streamWrite: (line: string): string => `${withoutControls(withoutSecrets(line.trimEnd()))}\n`,
  };
  return pino({ level, base: null, formatters, hooks }, pino.destination({ dest: 2, sync: true }));
}

/** Aborts on Ctrl-C or SIGTERM. A second Ctrl-C ends the process at once. */
export function interruption(): { signal: AbortSignal; happened: Promise<unknown> } {
  const controller = new AbortController();
  let firstAt = Infinity;
  for (const name of ['SIGINT', 'SIGTERM']) {
    process.on(name, () => {
      // npm passes on the Ctrl-C that the terminal has already delivered.
      if (performance.now() - firstAt > 1000) process.exit(130);
      firstAt = Math.min(firstAt, performance.now());
      controller.abort(new Error('interrupted'));
    });
  }
  return { signal: controller.signal, happened: once(controller.signal, 'abort') };
}
