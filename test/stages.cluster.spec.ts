// `onpolicy start` runs the scorer, the rewarder and the warehouse's copier on a second thread.
import { afterAll, beforeAll, describe, expect, it } from '@jest/globals';
import { Client } from '../libs/client/client.js';
import { launch, type Launched } from './cli.js';
import { completion, inference } from './events.js';
import { scratchFolder } from './scratch.js';

const HEAP_MB = 160;

let pipeline: Launched;
let client: Client;

beforeAll(async () => {
  const variables = { NODE_OPTIONS: `--max-old-space-size=${HEAP_MB}` };
  pipeline = await launch(variables, 'start', '--port', '0', '--data', scratchFolder());
  client = new Client(pipeline.url);
});
afterAll(() => Promise.all([client.close(), pipeline.end('SIGKILL')]));

const post = (events: object[]) =>
  fetch(`${pipeline.url}/v1/events`, { method: 'POST', body: JSON.stringify(events) });

describe("the stages' thread", () => {
  it('adds its counts to those of the gateway, each under one name', async () => {
    await client.send([...completion('a', 'accepted'), ...completion('b', 'rejected')]);
    await client.settle();
    const lines = (await (await fetch(`${pipeline.url}/metrics`)).text()).split('\n');
    expect(lines).toEqual(
      expect.arrayContaining([
        'onpolicy_events_total{outcome="accepted"} 6',
        'onpolicy_rewards_total 2',
        'onpolicy_log_up 1',
        'onpolicy_open_episodes{partition="0"} 0',
      ]),
    );
    const types = lines.filter((line) => line.startsWith('# TYPE'));
    expect(types).toEqual([...new Set(types)]);
    const started = lines.find((line) => line.startsWith('process_start_time_seconds'))!;
    expect(Number(started.split(' ')[1])).toBeLessThan(Date.now() / 1000 + 1);
  });

  it('has the gateway refuse events once its own heap is nearly full', async () => {
    // An open episode keeps its attributes, so each of these holds a megabyte.
    const attributes = { padding: 'x'.repeat(2 ** 20) };
    let [accepted, refusal] = [0, ''];
    while (!refusal && accepted < HEAP_MB) {
      const events = [...'abcd'].map((id) => inference(`${accepted}${id}`, { attributes }));
      const response = await post(events);
      if (response.status === 429) refusal = await response.text();
      else accepted += events.length;
      await client.settle(['scorer', 'rewarder']);
    }
    expect(refusal).toContain('heap is nearly full');
    await client.settle();
    const padded = "SELECT count() AS all FROM inferences WHERE mapContains(attributes, 'padding')";
    expect(await client.rows(padded)).toEqual([{ all: accepted }]);
  });
});
