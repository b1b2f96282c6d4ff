import { serve } from '../../processes/worker.js';
import { obtain } from './download.js';
import type { Embed } from './embedding.js';
import { TOKENIZER, WEIGHTS } from './identity.js';

let embed: Embed;

const methods = {
  async load(): Promise<{ uncached?: string }> {
    const tokenizer = await obtain(TOKENIZER);
    const weights = await obtain(WEIGHTS);
    const { compileEncoder } = await import('./embedding.js');
    embed = await compileEncoder(weights.content, tokenizer.content);
    return { uncached: weights.uncached ?? tokenizer.uncached };
  },
  embed: (texts: string[]): Promise<Float32Array[]> => embed(texts),
};

export type EncoderMethods = typeof methods;

serve(methods);
