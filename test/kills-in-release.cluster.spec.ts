import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from '@jest/globals';
import { freePorts } from '../infra/free-ports.js';
import { Client } from '../libs/client/client.js';
import { seededRandom } from '../libs/model/random.js';
import { pause } from '../libs/processes/pause.js';
import { launch } from './cli.js';
import { LONG } from './long.js';
import { DRILL_OUTCOME, DRILL_SETTINGS, outcomeOf, releaseDrill } from './release-drill.js';
import { scratchFolder } from './scratch.js';

/** After every step, or after every fourth. */
const EVERY = LONG ? 1 : 4;

it('a release ends the same way when its controller and evaluator are killed on the way', async () => {
  const config = join(scratchFolder(), 'onpolicy.yaml');
  const [port] = await freePorts(1);
  writeFileSync(config, JSON.stringify({ ...DRILL_SETTINGS, port, data: scratchFolder() }));
  const start = () => launch({}, 'start', '--config', config);
  let running = await start();
  const client = new Client(running.url);
  const random = seededRandom('kills');
  let [steps, kills] = [0, 0];
  const drill = releaseDrill(client, async () => {
    if (++steps % EVERY) return;
    // Half of the kills come at once, and half in the midst of what follows.
    if (kills++ % 2) await pause(1000 * random(), new AbortController().signal);
    await running.end('SIGKILL');
    running = await start();
  });
  try {
    await drill.run();
    expect(outcomeOf(await drill.events())).toEqual(DRILL_OUTCOME);
    expect(kills).toBeGreaterThanOrEqual(16 / EVERY);
  } finally {
    await Promise.all([running.end('SIGKILL'), client.close()]);
  }
}, 600_000);
