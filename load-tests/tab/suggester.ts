// A worker that answers prompts outside the pipeline, so that nothing can be trained on them.
import { initialAdapter, readAdapter } from '../../libs/model/adapter.js';
import { openModel } from '../../libs/model/model.js';
import { seededRandom } from '../../libs/model/random.js';
import { Decoder } from '../../libs/model/sampling/decoder.js';
import { draw, type Choice } from '../../libs/model/sampling/draw.js';
import { Scheduler } from '../../libs/model/sampling/scheduler.js';
import { loadTokenizer } from '../../libs/model/tokenizer.js';
import { serve } from '../../libs/processes/worker.js';
import { SAMPLING } from './scenario.js';

export interface SuggestJob {
  readonly modelDir: string;
  readonly adapterDir?: string;
  readonly prompts: readonly string[];
  /** Takes the likeliest token each time, in place of a draw at the served temperature. */
  readonly isGreedy?: boolean;
  readonly seed: number;
}

/** An answer as it stood after each of its tokens. A silent one has none. */
export type Answer = { text: string; probability: number }[];

async function suggest(job: SuggestJob): Promise<Answer[]> {
  const model = await openModel(job.modelDir);
  const { config } = model;
  const tokenizer = await loadTokenizer(model.dir);
  const scheduler = new Scheduler(await Decoder.load(model));
  const adapter = job.adapterDir
    ? await readAdapter(job.adapterDir, config)
    : initialAdapter(config, { rank: 1, alpha: 1, seed: 0 });

  const answer = async (text: string, index: number): Promise<Answer> => {
    const prompt = tokenizer.encode(text);
    const random = seededRandom('held out', job.seed, index);
    const choose = (logits: Float32Array): Choice => {
      const temperature = job.isGreedy ? 1 : SAMPLING.temperature;
      const drawn = draw(logits, { temperature, topK: 0, topP: 1 }, 1, random);
      return job.isGreedy ? drawn.top[0]! : drawn;
    };
    const tokens: number[] = [];
    const steps: Answer = [];
    const next = (logits: Float32Array): number | undefined => {
      const { token, logprob } = choose(logits);
      if (config.endTokens.includes(token)) return undefined;
      tokens.push(token);
      steps.push({
        // Some tokenizers spell a token differently at the start of a text.
        text: tokenizer.decode([...prompt, ...tokens]).slice(tokenizer.decode(prompt).length),
        probability: (steps.at(-1)?.probability ?? 1) * Math.exp(logprob),
      });
      return tokens.length < SAMPLING.max_tokens ? token : undefined;
    };
    await scheduler.generate({ adapter, prompt, maxTokens: SAMPLING.max_tokens, next });
    return steps;
  };
  return Promise.all(job.prompts.map(answer));
}

const methods = { suggest };
export type SuggesterMethods = typeof methods;

serve(methods);
