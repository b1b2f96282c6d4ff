import { resolve } from 'node:path';
import { Command, Option } from 'commander';
import { loadConfig } from '../../libs/config/load.js';
import { CLASSIFIER_CHOICES, type FollowUpSettings } from '../../libs/follow-ups/settings.js';
import type { Listener, Report, Result } from '../../libs/follow-ups/training/report.js';
import { integer } from './options.js';
import { note, print, printJson, printTable } from './terminal.js';

interface Options extends Partial<Pick<FollowUpSettings, 'classifier' | 'model'>> {
  config?: string;
  json?: boolean;
}

interface TrainOptions extends Options {
  out: string;
  repeats: number;
  modelWritten: boolean;
}

const listener: Listener = {
  progress: note,
  warn: (message) => note(`warning: ${message}`),
};

function settingsOf({ config, classifier, model }: Options): FollowUpSettings {
  const flags = { follow_ups: { classifier, model } };
  return loadConfig({ file: config, env: process.env, flags }).follow_ups;
}

async function evaluate(file: string, options: Options): Promise<void> {
  const { evaluateFile } = await import('../../libs/follow-ups/training/report.js');
  const report = await evaluateFile(file, settingsOf(options), listener);
  if (options.json) printJson(report);
  else printReport(report);
}

async function train(file: string, options: TrainOptions): Promise<void> {
  const { trainOnFile } = await import('../../libs/follow-ups/training/report.js');
  const { classifier } = settingsOf(options);
  const report = await trainOnFile(file, { ...options, classifier }, listener);
  if (options.json) {
    printJson(report);
    return;
  }
  printReport(report);
  print();
  print('The figures are cross-validated by conversation. The models then learned every message.');
  print(`To use them, set follow_ups.model to ${resolve(options.out)}`);
}

const figure = (value: number | null): string => value?.toFixed(3) ?? '-';

const MEASURES: Record<string, (result: Result) => string | undefined> = {
  version: ({ version }) => version,
  AUC: ({ auc }) => figure(auc),
  '  95% interval': ({ auc_interval }) => auc_interval?.map(figure).join(' to '),
  '  without previous_reply': (result) => figure(result.auc_without_previous_reply),
  'Brier score': ({ brier }) => figure(brier),
  'expected calibration error': ({ calibration_error }) => figure(calibration_error),
  'messages a second': ({ messages_per_second }) => messages_per_second?.toString(),
};

function printReport(report: Report): void {
  const { messages, conversations, dissatisfied, constant_brier } = report;
  const kinds = (['encoder', 'small'] as const).filter((kind) => report[kind]);
  print(`${messages} messages of ${conversations} conversations, ${dissatisfied} dissatisfied`);
  print(`A constant would get a Brier score of ${figure(constant_brier)}`);
  print();
  printTable(
    ['', ...kinds],
    Object.entries(MEASURES).flatMap(([name, read]) => {
      const cells = kinds.map((kind) => read(report[kind]!) ?? '');
      return cells.some(Boolean) ? [[name, ...cells]] : [];
    }),
  );
  print();
  printTable(
    ['model', 'score', 'messages', 'mean score', 'dissatisfied'],
    kinds.flatMap((kind) =>
      report[kind]!.reliability.map(({ from, to, share, predicted, observed }) => [
        kind,
        `${from.toFixed(1)} to ${to.toFixed(1)}`,
        Math.round(share * messages),
        figure(predicted),
        figure(observed),
      ]),
    ),
  );
}

const onLabelledFile = (name: string): Command =>
  new Command(name)
    .argument('<file>', 'JSON or CSV: text, label, conversation?, previous_reply?, interrupted?')
    .option('--config <file>', 'a YAML file of settings')
    .addOption(
      new Option('--classifier <name>', 'insist on the encoder, or leave it out').choices(
        CLASSIFIER_CHOICES,
      ),
    )
    .option('--json', 'print JSON');

export function followUpsCommand(): Command {
  return new Command('follow-ups')
    .description('evaluate or retrain the classifier of dissatisfied follow-ups')
    .addCommand(
      onLabelledFile('evaluate')
        .description('measure the classifier on labelled messages')
        .option('--model <dir>', 'a folder that train wrote (default: the shipped models)')
        .action(evaluate),
    )
    .addCommand(
      onLabelledFile('train')
        .description('cross-validate on labelled messages, then train on them all')
        .requiredOption('--out <dir>', 'the folder to write the models to')
        .option('--repeats <n>', 'how often to cross-validate, on new folds', integer(1, 20), 1)
        .option('--no-model-written', 'leave out the shipped training messages')
        .action(train),
    );
}
