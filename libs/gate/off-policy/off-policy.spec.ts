import { mkdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, it } from '@jest/globals';
import { completion, inference } from '../../../test/events.js';
import { TINY_CODE } from '../../../test/model-fixtures.js';
import { ReleaseStory } from '../../../test/release-events.js';
import { migratedFolder, scratchFolder } from '../../../test/scratch.js';
import { EPOCH, SteppedPipeline } from '../../../test/stepped-pipeline.js';
import { Artifacts } from '../../artifacts/artifacts.js';
import { initialAdapter, writeAdapter } from '../../model/adapter.js';
import { openModel } from '../../model/model.js';
import type { CheckpointPublished } from '../../records/types.js';
import { EmbeddedWarehouse } from '../../warehouse/embedded.js';
import { AbsentWarehouse } from '../../warehouse/server.js';
import type { Warehouse } from '../../warehouse/warehouse.js';
import { OffPolicy } from './off-policy.js';

const [{ token_ids, logprobs }] = (
  JSON.parse(readFileSync(join(TINY_CODE, 'reference.json'), 'utf8')) as {
    cases: [{ token_ids: number[]; logprobs: number[] }];
  }
).cases;

/** An inference that the candidate, which equals the base, makes `ratio` times likelier. */
const served = (ratio: number, at = 4) => ({
  policy: 'tab',
  prompt_tokens: token_ids.slice(0, at),
  completion_tokens: [token_ids[at]],
  logprobs: [logprobs[at - 1]! - Math.log(ratio)],
});

/** So hot that each of the 2,048 tokens is as likely as any other. */
const UNIFORM = { ...served(1), sampling: { temperature: 1e6 }, logprobs: [-Math.log(2048)] };

let pipeline: SteppedPipeline;
let warehouse: EmbeddedWarehouse;
let artifacts: Artifacts;
let candidate: CheckpointPublished;

beforeAll(async () => {
  pipeline = await SteppedPipeline.open();
  warehouse = new EmbeddedWarehouse(migratedFolder());
  artifacts = new Artifacts(scratchFolder());
  const model = await openModel(TINY_CODE);
  const [adapter] = await artifacts.put('tab/a', (folder) => {
    mkdirSync(folder);
    return writeAdapter(
      folder,
      initialAdapter(model.config, { rank: 2, alpha: 2, seed: 0 }),
      model,
    );
  });
  candidate = new ReleaseStory().seal().publish(adapter).events[1] as CheckpointPublished;

  const twenty = Array.from({ length: 20 }, (_, at) => at);
  await pipeline.send(0, ...completion('trained-on', 'accepted', served(50)));
  await pipeline.send(
    10,
    ...twenty.flatMap((at) => completion(`a${at}`, 'accepted', UNIFORM)),
    ...twenty.flatMap((at) => [
      inference(`r${at}`, { ...served(2, 5), id: `r${at}-first` }),
      ...completion(`r${at}`, 'rejected', served(1.25)),
    ]),
    ...completion('of-another', 'accepted', { ...served(50), checkpoint: 'tab-0000' }),
  );
  await pipeline.send(
    15,
    inference('unfit', { ...served(1), id: 'foreign', prompt_tokens: [99_999] }),
    ...completion('unfit', 'accepted', served(50)),
  );
  await pipeline.send(20, inference('open', served(50)));
  await pipeline.send(30, ...completion('after-the-open', 'accepted', served(50)));
  await pipeline.runUntil(40);
  await pipeline.copy(warehouse);
});
afterAll(() => Promise.all([pipeline.log.close(), warehouse.close()]));

function estimate(settings: object, { source = TINY_CODE, store = warehouse as Warehouse } = {}) {
  const policy = pipeline.config.policies.get('tab')!;
  const gate = { ...policy.gate, off_policy: { ...policy.gate.off_policy, ...settings } };
  const offPolicy = new OffPolicy(
    { ...pipeline.config.model, source },
    pipeline.log,
    store,
    artifacts,
  );
  return offPolicy.estimate(
    { ...policy, gate },
    candidate,
    EPOCH + 5,
    new AbortController().signal,
  );
}

describe('the off-policy estimate', () => {
  it("weighs whole episodes of the whole cohort after the batch, by transformers' logprobs", async () => {
    // 20 episodes earned 0.75 and weigh 1. 20 earned -0.25 and weigh 2 × 1.25.
    expect(await estimate({ min_ess: 30 })).toMatchObject({
      verdict: 'fail',
      measurements: {
        episodes: 40,
        mean_reward: 0.25,
        ips: expect.closeTo(2.5 / 40, 3),
        snips: expect.closeTo(2.5 / 70, 3),
        ess: expect.closeTo(70 ** 2 / 145, 2),
      },
    });
  });

  it.each([
    [{}, '41 held-out episodes, under 100'],
    [{ min_ess: 30, max_episodes: 7 }, '7 held-out episodes'],
    [{ min_ess: 30, max_tokens: 14 }, '2 held-out episodes'],
    [{ min_ess: 30, timeout: 1 }, 'the model did not answer in'],
  ])('is unknown with %j', async (settings, cause) => {
    expect(await estimate(settings)).toMatchObject({
      verdict: 'unknown',
      reason: expect.stringContaining(cause),
    });
  });

  it('is unknown, with the cause, where the model or the warehouse is not at hand', async () => {
    const reasonOf = async (parts: object) => (await estimate({ min_ess: 30 }, parts)).reason;
    expect(await reasonOf({ source: scratchFolder() })).toMatch(/cannot run the model: .*config/);
    expect(await reasonOf({ store: new AbsentWarehouse() })).toMatch(/needs warehouse.url/);
  });
});
