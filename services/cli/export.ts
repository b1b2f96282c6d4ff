import { InvalidArgumentError, Option, type Command } from 'commander';
import { InputError } from '../../libs/errors/errors.js';
import type { ExportJob, ExportReport } from '../../libs/export/export.js';
import type { TextFormat } from '../../libs/export/layouts.js';
import { sum } from '../../libs/stats/sum.js';
import { counted } from '../../libs/text/numbers.js';
import { catchUp } from './catch-up.js';
import { moment, visiting } from './options.js';
import { interruption, print, printJson, printTable, ProgressBar } from './terminal.js';
import { visit, type Target } from './visit.js';

type Format = 'parquet' | TextFormat;

interface Options extends Target {
  format: Format;
  out?: string;
  policy?: string;
  checkpoint?: string[];
  since?: number;
  until?: number;
  goodAbove?: number;
  badBelow?: number;
  minMargin?: number;
  style?: 'plain' | 'chat';
  llamaFactory?: boolean;
  json?: boolean;
}

const TEXT: Format[] = ['kto', 'dpo', 'sft'];

/** The options that only some formats read. */
const PARTICULAR: [keyof Options, string, Format[]][] = [
  ['goodAbove', '--good-above', ['kto', 'sft']],
  ['badBelow', '--bad-below', ['kto']],
  ['minMargin', '--min-margin', ['dpo']],
  ['style', '--style', TEXT],
  ['llamaFactory', '--llama-factory', TEXT],
];

/** A rejection or a complaint is below this under the presets, and a turn with no signal is not. */
const BAD_BELOW = -0.2;
const MIN_MARGIN = 0.1;

function jobOf(options: Options): ExportJob {
  const { format, policy, checkpoint, since, until, style, llamaFactory } = options;
  for (const [name, flag, formats] of PARTICULAR) {
    if (options[name] !== undefined && !formats.includes(format)) {
      throw new InputError(`${flag} is for --format ${formats.join(' or ')}, not ${format}`);
    }
  }
  const isParquet = format === 'parquet';
  const out = options.out ?? (isParquet ? 'episodes.parquet' : `${format}.jsonl`);
  if (out === '-' || out === '') throw new InputError('--out: must name a file');
  if ((isParquet ? /\.jsonl?$/i : /\.parquet$/i).test(out)) {
    const written = isParquet ? 'Parquet' : 'JSON Lines';
    throw new InputError(
      `--format ${format} writes ${written}: give another format, or another name than ${out}`,
    );
  }
  if ((since ?? -Infinity) >= (until ?? Infinity)) {
    throw new InputError('--since must be before --until');
  }
  const goodAbove = options.goodAbove ?? Math.max(0, options.badBelow ?? 0);
  const badBelow = options.badBelow ?? Math.min(BAD_BELOW, goodAbove);
  if (badBelow > goodAbove) throw new InputError('--bad-below must not be above --good-above');
  const minMargin = options.minMargin ?? MIN_MARGIN;
  if (minMargin < 0) throw new InputError('--min-margin must not be negative');
  return {
    out,
    filter: { policy, checkpoints: checkpoint, since, until },
    form: isParquet ? { format } : { format, goodAbove, badBelow, minMargin, style, llamaFactory },
  };
}

async function exportEpisodes(options: Options): Promise<void> {
  const job = jobOf(options);
  const { runExport } = await import('../../libs/export/export.js');
  await visit(options, 'read', async ({ client, running }) => {
    if (running) await catchUp(client);
    const progress = new ProgressBar();
    const report = await runExport(client, {
      ...job,
      signal: interruption().signal,
      onProgress: (read, total) => progress.show(`of ${total} episodes`, Math.min(1, read / total)),
    }).finally(() => progress.clear());

    if (options.json) printJson({ out: report.rows > 0 ? job.out : null, ...report });
    else describe(report, job.out);
    if (report.rows === 0) process.exitCode = 1;
  });
}

function describe(report: ExportReport, out: string): void {
  const { rows, episodes, left_out, layout, dataset, desirable_rows, wrapped_rows } = report;
  const reasons = Object.entries(left_out).sort((a, b) => b[1] - a[1] || a[0].localeCompare(b[0]));
  if (rows > 0) {
    const written = counted(rows, layout ? `${layout} row` : 'row');
    print(`Wrote ${written} from ${counted(episodes, 'episode')} to ${out}.`);
    if (desirable_rows !== null) print(describeLabels(desirable_rows, rows - desirable_rows));
    if (wrapped_rows > 0) {
      const wrapped = counted(wrapped_rows, 'plain prompt');
      print(`${wrapped} became a user's message. For a completion model, give --style plain.`);
    }
  } else {
    print(
      `Wrote nothing: ${reasons.length > 0 ? 'no episode gives a row' : 'no closed episode matches'}.`,
    );
  }
  if (dataset !== null) print(`It is "${dataset}" in the dataset_info.json beside it.`);
  if (reasons.length === 0) return;
  print(`Left out ${counted(sum(Object.values(left_out)), 'episode')}:`);
  printTable(['reason', 'episodes'], reasons);
  if (rows === 0 && 'no_tokens' in left_out) {
    print('Parquet needs the served tokens. --format kto, dpo or sft needs only the text.');
  }
}

function describeLabels(desirable: number, undesirable: number): string {
  const labels = `Labels: ${desirable} desirable, ${undesirable} undesirable.`;
  if (desirable > 0 && undesirable > 0) return labels;
  return `${labels} KTO needs both: try a ${desirable === 0 ? 'lower --good-above' : 'higher --bad-below'}.`;
}

function number(text: string): number {
  if (text.trim() !== '' && Number.isFinite(Number(text))) return Number(text);
  throw new InvalidArgumentError('It must be a number.');
}

export function exportCommand(): Command {
  return visiting('export')
    .description('write episodes as training data')
    .addOption(
      new Option('--format <format>', "Parquet for RL, or one of TRL's forms as JSON Lines")
        .choices(['parquet', ...TEXT])
        .default('parquet'),
    )
    .option('-o, --out <file>', 'default: episodes.parquet, or FORMAT.jsonl')
    .option('--policy <name>', 'default: every policy')
    .option('--checkpoint <name...>', 'only what these served')
    .option('--since <time>', 'arrived at or after this time, or this long ago', moment)
    .option('--until <time>', 'arrived before it', moment)
    .option('--good-above <reward>', 'kto, sft: a higher reward is desirable (default: 0)', number)
    .option(
      '--bad-below <reward>',
      `kto: a lower reward is undesirable (default: ${BAD_BELOW})`,
      number,
    )
    .option(
      '--min-margin <reward>',
      `dpo: the least difference in a pair (default: ${MIN_MARGIN})`,
      number,
    )
    .addOption(
      new Option('--style <style>', 'prompts as texts or as messages').choices(['plain', 'chat']),
    )
    .option(
      '--llama-factory',
      "use LLaMA-Factory's form of a chat, and list the file in dataset_info.json",
    )
    .option('--json', 'report as JSON')
    .action(exportEpisodes);
}
