// Follows vLLM 0.35: `entrypoints/openai/{chat_completion,completion}` and `serve/lora`.
import { askLogprobs, askUsage, type Dialect } from './dialect.js';

export const vllm: Dialect = {
  name: 'vllm',
  ask: (call) => ({ return_token_ids: true, ...askLogprobs(call), ...askUsage(call) }),
  logprobsMode: (_sent, configured) => configured ?? 'raw',
  // Unset, each of these comes from the model's generation_config.json.
  neutral: { temperature: 1, top_p: 1, top_k: -1, min_p: 0, repetition_penalty: 1 },
  adapters: {
    load: '/v1/load_lora_adapter',
    unload: '/v1/unload_lora_adapter',
    select: (_base, adapter) => adapter,
    needs: '--enable-lora and VLLM_ALLOW_RUNTIME_LORA_UPDATING=1',
  },
};

/** The built-in server speaks vLLM's protocol, and has no defaults of its own. */
export const sampler: Dialect = {
  ...vllm,
  name: 'sampler',
  logprobsMode: () => 'processed',
  neutral: {},
};
