import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from '@jest/globals';
import { freePorts } from '../infra/free-ports.js';
import { Client } from '../libs/client/client.js';
import { seededRandom } from '../libs/model/random.js';
import { pause } from '../libs/processes/pause.js';
import { launch, onpolicy, startOnpolicy } from './cli.js';
import { completion, inference, signal } from './events.js';
import { DRILL_OUTCOME, DRILL_SETTINGS, outcomeOf, releaseDrill } from './release-drill.js';
import { scratchFolder } from './scratch.js';

it('an embedded pipeline loses nothing that it acknowledged, and counts nothing twice, when it is killed', async () => {
  const data = scratchFolder();
  const config = join(scratchFolder(), 'onpolicy.yaml');
  writeFileSync(config, 'policies: {ide: {reward: tab, window: 1h}}\nlog: {partitions: 2}');
  const [rounds, size] = [4, 300];
  for (let round = 0; round < rounds; round++) {
    const { url, end } = await startOnpolicy('--data', data, '--config', config);
    const client = new Client(url);
    const names = (of: number) => Array.from({ length: size }, (_, index) => `${of}-${index}`);
    // Episodes open in one life of the process and close in the next.
    const opening = names(round).map((name) => inference(name, { policy: 'ide' }));
    const closing = names(round - 1).flatMap((name) => [
      signal('suggestion', name, { outcome: 'accepted' }),
      signal('close', name),
    ]);
    try {
      await client.send([...opening, ...(round > 0 ? closing : [])]);
      await client.send(completion('resent', 'rejected', { policy: 'ide' }));
      // Each life ends with the events at another stage.
      await client.settle(['scorer', 'rewarder', 'warehouse'].slice(0, rounds - 1 - round));
    } finally {
      await Promise.all([end('SIGKILL'), client.close()]);
    }
  }
  const sql = `SELECT count(), sum(reward),
      (SELECT sum(episodes) FROM ledger WHERE status = 'pending') FROM episodes`;
  const closed = (rounds - 1) * size;
  expect((await onpolicy('sql', sql, '--data', data)).stdout).toBe(
    `${closed + 1}\t${closed * 0.75 - 0.25}\t${size}\n`,
  );
});

it('a release ends the same way when its controller and evaluator are killed at every step', async () => {
  const config = join(scratchFolder(), 'onpolicy.yaml');
  const [port] = await freePorts(1);
  writeFileSync(config, JSON.stringify({ ...DRILL_SETTINGS, port, data: scratchFolder() }));
  const start = () => launch({}, 'start', '--config', config);
  let running = await start();
  const client = new Client(running.url);
  const random = seededRandom('kills');
  let kills = 0;
  const drill = releaseDrill(client, async () => {
    // Half of the kills come at once, and half in the midst of what follows.
    if (kills++ % 2) await pause(1000 * random(), new AbortController().signal);
    await running.end('SIGKILL');
    running = await start();
  });
  try {
    await drill.run();
    expect(outcomeOf(await drill.events())).toEqual(DRILL_OUTCOME);
    expect(kills).toBeGreaterThanOrEqual(16);
  } finally {
    await Promise.all([running.end('SIGKILL'), client.close()]);
  }
}, 600_000);
