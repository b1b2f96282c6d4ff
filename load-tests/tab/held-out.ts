// Compares checkpoints on the same requests, from files that no training saw.
import { withWorker } from '../../libs/processes/worker.js';
import type { Estimate } from '../../libs/stats/estimate.js';
import { HELD_OUT_FOLDERS, readCorpus, type SourceFile } from './corpus.js';
import {
  bestThreshold,
  gain,
  outcomeOf,
  summarise,
  type Outcome,
  type Summary,
} from './outcomes.js';
import { SAMPLING } from './scenario.js';
import type { Answer, SuggesterMethods, SuggestJob } from './suggester.js';
import { createTypists, type Pause } from './typists.js';

export interface Contender {
  readonly name: string;
  readonly modelDir: string;
  readonly adapterDir?: string;
}

export interface Trial {
  readonly requests: number;
  readonly seed: number;
  readonly signal: AbortSignal;
}

export interface HeldOutRow extends Summary {
  held_out: string;
  /** On a threshold's row: the suggestion's length in tokens, and the least probability shown. */
  threshold?: { length: number; probability: number };
  /** How much more the last contender earns than this one, request by request. */
  lead_of_last: Estimate;
}

/** A row for each contender, then one for each length of the first contender's best threshold. */
export async function compare(
  contenders: readonly Contender[],
  trial: Trial,
  onProgress: (activity: string) => void,
): Promise<HeldOutRow[]> {
  const pauses = pausesIn(readCorpus(HELD_OUT_FOLDERS), trial);
  const entries: (Pick<HeldOutRow, 'held_out' | 'threshold'> & { outcomes: Outcome[] })[] = [];
  for (const contender of contenders) {
    onProgress(`measuring ${contender.name} on held-out files`);
    const answers = await suggest(contender, pauses, trial);
    const outcomes = pauses.map((pause, at) => outcomeOf(pause, answers[at]!));
    entries.push({ held_out: contender.name, outcomes });
  }
  const last = entries.at(-1)!.outcomes;

  onProgress('finding the best confidence thresholds');
  const greedy = await suggest({ ...contenders[0]!, isGreedy: true }, pauses, trial);
  for (let length = 1; length <= SAMPLING.max_tokens; length++) {
    const { threshold: probability, outcomes } = bestThreshold(pauses, greedy, length);
    entries.push({ held_out: `threshold-${length}`, threshold: { length, probability }, outcomes });
  }
  return entries.map(({ outcomes, ...entry }) => ({
    ...entry,
    ...summarise(outcomes),
    lead_of_last: gain(last, outcomes),
  }));
}

/** The share of requests from `files` that a model answers with nothing. */
export async function silentShare(
  modelDir: string,
  files: readonly SourceFile[],
  trial: Trial,
): Promise<number> {
  const answers = await suggest({ modelDir }, pausesIn(files, trial), trial);
  return answers.filter(({ length }) => length === 0).length / answers.length;
}

function pausesIn(files: readonly SourceFile[], { requests, seed }: Trial): Pause[] {
  const typists = createTypists(files, seed);
  return Array.from({ length: requests }, () => typists.next());
}

function suggest(
  model: Pick<SuggestJob, 'modelDir' | 'adapterDir' | 'isGreedy'>,
  pauses: readonly Pause[],
  { seed, signal }: Trial,
): Promise<Answer[]> {
  const job = { ...model, seed, prompts: pauses.map(({ prompt }) => prompt) };
  const process = { name: 'suggesting', entry: 'load-tests/tab/suggester.js' };
  return withWorker<SuggesterMethods, Answer[]>(process, signal, (worker) =>
    worker.call('suggest', job),
  );
}
