import { Option, type Command } from 'commander';
import type { Client } from '../../libs/client/client.js';
import { checkPolicy } from '../../libs/client/policies.js';
import { Onpolicy } from '../../libs/sdk/index.js';
import { latest, type Wanted } from '../../libs/tail/latest.js';
import { lineOf, type Tailed } from '../../libs/tail/lines.js';
import { withoutControls } from '../../libs/text/json.js';
import { catchUp } from './catch-up.js';
import { integer, visiting } from './options.js';
import { interruption, note } from './terminal.js';
import { visit, type Target } from './visit.js';

interface Options extends Target, Wanted {
  json?: boolean;
  fromStart?: boolean;
  last?: number;
}

const DEFAULT_LAST = 20;

function tail(options: Options): Promise<void> {
  return visit(options, 'read', async ({ client, running }) => {
    // The streams wait out an outage, so a wrong address has to fail here.
    await client.status();
    await checkPolicy(client, options.policy);
    const isFollowing = running && options.data === undefined && options.last === undefined;
    if (isFollowing || options.fromStart) return stream(client, options, isFollowing);

    if (running) await catchUp(client);
    const found = await latest(client, options, options.last ?? DEFAULT_LAST);
    if (found.length === 0) note('No episode has closed yet.');
    await write(found.map(({ record, at }) => spell(record, options, at)));
  });
}

async function stream({ url, key = '' }: Client, options: Options, follow: boolean): Promise<void> {
  const { policy, checkpoints, fromStart } = options;
  const { signal } = interruption();
  let isCutOff = false;
  const onpolicy = new Onpolicy({
    url,
    key,
    onError({ message }) {
      if (!isCutOff) note(`${message}. Trying again.`);
      isCutOff = true;
    },
  });
  const wanted = { policy, follow, signal, from: fromStart ? 'start' : 'end' } as const;
  const streams = [
    onpolicy.rewards(wanted),
    ...(checkpoints ? [onpolicy.checkpoints(wanted)] : []),
  ];
  let unplaced = streams.length;

  const show = async (
    pages: AsyncIterable<{ records: Tailed[]; more: boolean }>,
  ): Promise<void> => {
    let [isFirst, isLive] = [true, false];
    for await (const { records, more } of pages) {
      if (isFirst && --unplaced === 0 && follow) note(`Following ${url}. Ctrl-C ends it.`);
      if (isCutOff) note('Connected again.');
      const at = isLive && !isCutOff ? Date.now() : undefined;
      [isFirst, isLive, isCutOff] = [false, !more, false];
      if (!(await write(records.map((record) => spell(record, options, at))))) {
        await onpolicy.close();
      }
    }
  };
  await Promise.all(streams.map((one) => show(one.pages()))).finally(() => onpolicy.close());
}

function spell(record: Tailed, { json }: Options, at?: number): string {
  return json ? withoutControls(JSON.stringify(record)) : lineOf(record, at);
}

/** Waits for a slow reader. False once the reader has left. */
function write(lines: string[]): Promise<boolean> {
  const text = lines.map((line) => `${line}\n`).join('');
  return new Promise((resolve) => process.stdout.write(text, (error) => resolve(!error)));
}

export function tailCommand(): Command {
  return visiting('tail')
    .description('follow rewards as episodes close; with --data, print the latest')
    .option('--policy <name>', 'default: every policy')
    .option('--checkpoints', 'show checkpoint events too')
    .option('--from-start', 'begin with the oldest record in the log, and not now')
    .addOption(
      new Option(
        '-n, --last <count>',
        `print the latest and end (default with --data: ${DEFAULT_LAST})`,
      )
        .argParser(integer(1, 10_000))
        .conflicts('fromStart'),
    )
    .option('--json', 'one JSON record a line')
    .action(tail);
}
