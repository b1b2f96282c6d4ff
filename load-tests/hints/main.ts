// One seed of one arm: how invalid calls on unhinted, held-out requests fall with the episodes.
import { Command, Option } from 'commander';
import { Hinter } from '../../libs/hints/hinter.js';
import { hintSettings } from '../../libs/hints/settings.js';
import type { Adapter } from '../../libs/model/adapter.js';
import { obtainModel } from '../../libs/model/hub.js';
import { openModel } from '../../libs/model/model.js';
import { seededRandom } from '../../libs/model/random.js';
import { readBatch } from '../../libs/training/batch.js';
import { initialCheckpoint } from '../../libs/training/checkpoint.js';
import { hintedLoss } from '../../libs/training/loss.js';
import { Policy } from '../../libs/training/policy.js';
import { trainingSettings } from '../../libs/training/settings.js';
import { teach } from '../../libs/training/teacher.js';
import { hintReportOf, startFrom, update } from '../../libs/training/update.js';
import { closers } from '../../services/runtime/closers.js';
import { startBatcher } from './batches.js';
import { Caller, eventsOf, MODEL, tally, type Call } from './caller.js';
import { drawRequest, SPLITS, type Split } from './requests.js';

const numbers = (list: string): number[] => list.split(',').map(Number);

const options = new Command()
  .option('--hints', 'train with hints beside the reward')
  .option('--model <id>', 'a chat model', MODEL)
  .option('--seed <n>', 'of the adapter, the requests and the draws', Number, 1)
  .option('--learning-rate <n>', "AdamW's", Number, 3e-3)
  .option('--batch <n>', 'episodes in a batch', Number, 16)
  .option('--steps <n>', 'optimiser steps on each batch', Number, 4)
  .option('--at <list>', 'measure after these numbers of episodes', numbers, [0, 16, 32, 48, 64])
  .option('--held-out <n>', 'requests in each measurement', Number, 64)
  .addOption(new Option('--split <name>', 'of those requests').choices(SPLITS).default('test'))
  .parse()
  .opts<
    Record<'seed' | 'learningRate' | 'batch' | 'steps' | 'heldOut', number> & {
      hints?: boolean;
      model: string;
      at: number[];
      split: Split;
    }
  >();
const { seed, batch, at, split } = options;
if (!(batch > 1 && options.heldOut > 0 && at.every((episodes) => episodes % batch === 0))) {
  throw new Error('--batch must be above 1, --held-out above 0, and --at multiples of --batch');
}
const settings = trainingSettings.parse({
  seed,
  learning_rate: options.learningRate,
  steps_per_batch: options.steps,
});

const model = await openModel(await obtainModel(options.model));
const caller = await Caller.load(model.dir);
// The trainer compiles its graphs for each batch. These two keep theirs, and make the same update.
const student = new Policy(model, hintedLoss(settings));
const teacher = new Policy(model, hintedLoss(settings));

/** The same key gives the same requests and the same draws, in either arm. */
function answer(adapter: Adapter, from: Split, count: number, key: number): Promise<Call[]> {
  const calls = Array.from({ length: count }, (_, index) => {
    const random = seededRandom(from, seed, key, index);
    return caller.call(drawRequest(from, random), adapter, random);
  });
  return Promise.all(calls);
}

const { defer, closeAll } = closers();
try {
  const hinter = options.hints ? new Hinter(hintSettings.parse({}), model.dir, console.warn) : null;
  const batchOf = await startBatcher(hinter, defer);
  let checkpoint = initialCheckpoint(model, settings);
  for (let episodes = 0; ; episodes += batch) {
    const { adapter } = checkpoint;
    if (at.includes(episodes)) {
      const calls = await answer(adapter, split, options.heldOut, -1);
      console.log(JSON.stringify({ episodes, ...tally(calls) }));
    }
    if (episodes >= Math.max(...at)) break;

    const name = `after-${episodes}`;
    const calls = await answer(adapter, 'training', batch, episodes);
    const events = calls.flatMap((call, index) => eventsOf(call, `${episodes + index}`, name));
    const { examples } = await readBatch(await batchOf(events, name), model.config);
    const taught = await teach({ policy: teacher, adapter }, model.config, examples, settings);
    const done = await update(student, startFrom(checkpoint), taught, settings);
    console.error(JSON.stringify({ batch: name, ...tally(calls), ...hintReportOf(done, taught) }));
    checkpoint = done.checkpoint;
  }
} finally {
  await closeAll();
}
