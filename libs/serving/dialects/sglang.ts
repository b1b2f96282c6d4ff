// Follows SGLang 1.0: `srt/entrypoints/openai`, `http_server.py` and `layers/sampler.py`.
import { askLogprobs, askUsage, type Dialect } from './dialect.js';
import { vllm } from './vllm.js';

export const sglang: Dialect = {
  name: 'sglang',
  ask: (call) => ({
    ...askLogprobs(call),
    ...askUsage(call),
    // A streamed chat refuses `return_token_ids`, and gives all of its ids in one late chunk.
    ...(call.api === 'chat/completions' && call.body.stream
      ? { return_input_ids_in_sglext: true, return_output_ids_in_sglext: true }
      : { return_token_ids: true }),
  }),
  // They follow the temperature, though not top-p or top-k. A greedy draw skips it.
  logprobsMode: ({ temperature, top_k }, configured) =>
    temperature === 0 || top_k === 1 ? 'raw' : (configured ?? 'processed'),
  neutral: vllm.neutral,
  adapters: {
    load: '/load_lora_adapter',
    unload: '/unload_lora_adapter',
    select: (base, adapter) => `${base}:${adapter}`,
    needs: '--enable-lora, --max-lora-rank and --lora-target-modules all',
  },
};
