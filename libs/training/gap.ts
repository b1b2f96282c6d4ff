// Importance weights mean something only if the trainer and the server computed the same thing.
import { InputError } from '../errors/errors.js';
import type { Adapter } from '../model/adapter.js';
import { mean } from '../stats/mean.js';
import type { Example } from './batch.js';
import { withoutAdapter } from './checkpoint.js';
import { logprobsOf, sample, type Forward } from './measure.js';
import type { TrainingSettings } from './settings.js';

/**
 * The mean distance between the trainer's logprobs and those that `adapter` gave when it served
 * `examples`. Past the tolerance it throws, with the explanation that fits the served ones best.
 */
export async function checkLogprobGap(
  policy: Forward,
  adapter: Adapter,
  examples: readonly Example[],
  settings: TrainingSettings,
): Promise<number | null> {
  if (examples.length === 0) return null;
  const measured = sample(examples, settings);
  const served = measured.flatMap((row) => row.servedLogprobs);
  const gapOf = async (adapter: Adapter, rows: readonly Example[]): Promise<number> => {
    const logprobs = (await logprobsOf(policy, adapter, rows, settings)).flat();
    return mean(logprobs.map((logprob, at) => Math.abs(logprob - served[at]!)));
  };

  const gap = await gapOf(adapter, measured);
  if (gap <= settings.max_logprob_gap) return gap;

  const explains = (other: number): boolean => other < Math.min(gap / 2, settings.max_logprob_gap);
  const untempered = measured.map((row) => ({ ...row, temperature: 1 }));
  let cause = OTHER_MODEL;
  if (explains(await gapOf(adapter, untempered))) cause = RAW_LOGPROBS;
  else if (explains(await gapOf(withoutAdapter(adapter), measured))) cause = ADAPTER_IGNORED;
  throw new InputError(
    `the served logprobs differ from the trainer's by ${gap.toFixed(3)} a token, ` +
      `past max_logprob_gap (${settings.max_logprob_gap}). ${cause}`,
  );
}

const RAW_LOGPROBS =
  'They match at temperature 1, so the server reports them before applying the temperature: ' +
  'have it report processed logprobs, or serve at temperature 1';
const ADAPTER_IGNORED =
  'They match the base model, so the server answered without the adapter that it named';
const OTHER_MODEL =
  'Check that the server holds the same weights and tokenizer as model.source. ' +
  'If it is only quantised, raise the tolerance';
