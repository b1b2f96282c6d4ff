import { describe, expect, it } from '@jest/globals';
import { batchRow, largestGap, randomAdapter, randomModel } from '../../../test/model-fixtures.js';
import { toExample } from '../../training/batch.js';
import { policyLoss } from '../../training/loss.js';
import { Policy } from '../../training/policy.js';
import { trainingSettings } from '../../training/settings.js';
import type { Adapter } from '../adapter.js';
import { Engine, type CompletionRequest, type Step } from './engine.js';

const model = await randomModel({ eos_token_id: 7 });
const engine = await Engine.load(model.dir);
const adapters = [randomAdapter(model, 'one'), randomAdapter(model, 'two')];
const idsOf = ({ tokens }: Awaited<ReturnType<typeof complete>>) =>
  tokens.map(({ token }) => token);

function request(promptLength: number, seed: number): CompletionRequest {
  return {
    prompt: Array.from({ length: promptLength }, (_, at) => (at * at + seed) % 23),
    maxTokens: 12,
    sampling: { temperature: 0.7, topK: 0, topP: 1 },
    seed,
    stop: [],
    topCount: 0,
  };
}

/** A whole answer. Its tokens are all that were drawn, even those that its text leaves out. */
async function complete(one: CompletionRequest, adapter?: Adapter, signal?: AbortSignal) {
  const prompt = engine.promptOf(one);
  const steps: Step[] = [];
  await engine.generate({ ...one, prompt }, (step) => steps.push(step), adapter, signal);
  return {
    promptTokens: prompt,
    tokens: steps.map(({ drawn }) => drawn),
    text: steps.map(({ text }) => text).join(''),
    ...steps.at(-1)!.ending!,
  };
}

// More than can run at once, of every length from one token to a prompt that is read in pieces.
const requests = [600, 513, ...Array(78).keys()].map((length, seed) => request(length || 1, seed));
const together = await Promise.all(
  requests.map((one, index) => complete(one, adapters[index % 2])),
);

describe('the engine', () => {
  it("gives, batched and cached, the trainer's logprobs", async () => {
    const policy = new Policy(model, policyLoss(trainingSettings.parse({})));
    for (const [index, completion] of together.entries()) {
      const ids = idsOf(completion);
      const example = toExample(batchRow(completion.promptTokens, ids, { temperature: 0.7 }));
      const distributions = await policy.distributions([example], adapters[index % 2]!);
      const trainer = distributions.map((logprobs, at) => logprobs[ids[at]!]!);
      const served = completion.tokens.map(({ logprob }) => logprob);
      expect(largestGap(served, trainer)).toBeLessThan(1e-4);
    }
  });

  it('draws the same tokens from a seed alone as in a batch', async () => {
    for (const [index, one] of requests.entries()) {
      expect(idsOf(await complete(one, adapters[index % 2]))).toEqual(idsOf(together[index]!));
    }
  });

  it('ends at an end-of-sequence token, which is in the tokens and not in the text', () => {
    const stopped = together.filter(({ finishReason }) => finishReason === 'stop');
    expect(stopped.length).toBeGreaterThan(0);
    for (const completion of together) {
      const { tokens, text } = completion;
      const isStopped = stopped.includes(completion);
      expect(idsOf(completion).indexOf(7)).toBe(isStopped ? tokens.length - 1 : -1);
      const spoken = tokens.slice(0, isStopped ? -1 : 12).filter(({ token }) => token !== 0);
      expect(text).toBe(spoken.map((token) => token.text).join(''));
    }
  });

  it('drops a cancelled request and finishes the one beside it', async () => {
    const controller = new AbortController();
    const cancelled = complete(requests[9]!, adapters[0], controller.signal);
    const kept = complete(requests[10]!, adapters[0]);
    controller.abort(new Error('gone'));

    await expect(cancelled).rejects.toThrow('gone');
    expect(idsOf(await kept)).toEqual(idsOf(together[10]!));
  });
});
