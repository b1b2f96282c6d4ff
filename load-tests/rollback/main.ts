// node dist/load-tests/rollback/main.js [embedded|kafka] [ROUNDS]
// How long a checkpoint goes on answering after `onpolicy rollback`.
import { mkdtemp, rm } from 'node:fs/promises';
import { loadavg, tmpdir } from 'node:os';
import { join } from 'node:path';
import { Client } from '../../libs/client/client.js';
import { median } from '../../libs/stats/median.js';
import { sum } from '../../libs/stats/sum.js';
import { closers } from '../../services/runtime/closers.js';
import { startGateways } from './pipeline.js';
import { release, rollBack, type Round } from './round.js';

const [log = 'embedded', count = '9'] = process.argv.slice(2);
if ((log !== 'embedded' && log !== 'kafka') || !/^[1-9]\d?$/.test(count)) {
  throw new Error('give the log, embedded or kafka, and then 1 to 99 rounds');
}

const { defer, closeAll } = closers();
try {
  const folder = await mkdtemp(join(tmpdir(), 'onpolicy-rollback-'));
  defer(() => rm(folder, { recursive: true, force: true }));
  const gateways = await startGateways(log, folder, defer);
  const [operators, users] = [new Client(gateways.operators), new Client(gateways.users)];
  for (const client of [operators, users]) defer(() => client.close());

  const rounds: Round[] = [];
  while (rounds.length < Number(count)) {
    rounds.push(await rollBack(await release(operators, users), operators, users));
    console.error(JSON.stringify(rounds.at(-1)));
  }
  const all = (field: keyof Round): number[] => rounds.map((round) => round[field]);
  const spread = (field: keyof Round): string =>
    `median ${median(all(field))} ms, longest ${Math.max(...all(field))} ms`;
  console.log(`${count} rollbacks on the ${log} log, at a load of ${loadavg()[0]!.toFixed(1)}`);
  console.log(`from the command's start: ${spread('sinceCommandMs')}`);
  console.log(`from the gateway's taking it: ${spread('sinceRequestMs')}`);
  console.log(`${sum(all('failed'))} of ${sum(all('requests'))} requests failed`);
} finally {
  await closeAll();
}
