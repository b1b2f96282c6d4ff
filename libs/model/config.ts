import { z } from 'zod';
import { ropeSchema } from './rope.js';

const size = z.int().positive();

/** Hugging Face writes one id, a list, or nothing. */
export const tokenIds = z
  .union([z.int(), z.array(z.int())], 'must be a token id, or a list of them')
  .nullish()
  .transform((ids) => [ids ?? []].flat());

const ARCHITECTURES = ['llama', 'mistral', 'qwen2'] as const;

const architecture = z.looseObject({
  model_type: z.enum(ARCHITECTURES, {
    error: ({ input }) =>
      typeof input === 'string'
        ? `the architecture "${input}" is not supported, only ${ARCHITECTURES.join(', ')}`
        : `must be one of ${ARCHITECTURES.join(', ')}`,
  }),
  quantization_config: z.null('quantised weights are not supported').optional(),
});

/** A `config.json`, with the defaults that `transformers` has for Llama. */
const fields = z.object({
  model_type: z.enum(ARCHITECTURES),
  vocab_size: size,
  hidden_size: size,
  intermediate_size: size,
  num_hidden_layers: size,
  num_attention_heads: size,
  num_key_value_heads: size.nullish(),
  head_dim: size.nullish(),
  max_position_embeddings: size.default(2048),
  rms_norm_eps: z.number().positive().default(1e-6),
  tie_word_embeddings: z.boolean().default(false),
  eos_token_id: tokenIds,
  hidden_act: z.literal('silu', 'only silu is supported').optional(),
  attention_bias: z.boolean().default(false),
  mlp_bias: z.boolean().default(false),
  sliding_window: z.int().nullable().default(4096),
  use_sliding_window: z.boolean().default(false),
  max_window_layers: z.int().default(28),
  layer_types: z.array(z.string()).nullish(),
  rope_theta: z.number().positive().default(10_000),
  rope_scaling: ropeSchema.nullish(),
  // Version 5 of transformers keeps both of the above here.
  rope_parameters: ropeSchema.nullish(),
});

type Fields = z.output<typeof fields>;

/** Whether some layer sees only the latest tokens of a full context. */
function slides(json: Fields): boolean {
  if ((json.sliding_window ?? Infinity) >= json.max_position_embeddings) return false;
  if (json.model_type !== 'qwen2') return json.model_type === 'mistral';
  const inSomeLayer =
    json.layer_types?.includes('sliding_attention') ??
    json.max_window_layers < json.num_hidden_layers;
  return json.use_sliding_window && inSomeLayer;
}

function biasedProjections({ model_type, attention_bias, mlp_bias }: Fields): string[] {
  if (model_type !== 'llama') return model_type === 'qwen2' ? ['q_proj', 'k_proj', 'v_proj'] : [];
  return [
    ...(attention_bias ? ['q_proj', 'k_proj', 'v_proj', 'o_proj'] : []),
    ...(mlp_bias ? ['gate_proj', 'up_proj', 'down_proj'] : []),
  ];
}

// The architecture comes first, so that another family's file is not refused field by field.
export const configSchema = architecture
  .transform((json): unknown => json)
  .pipe(fields.refine((json) => !slides(json), 'sliding-window attention is not supported'))
  .transform((json) => ({
    vocabularySize: json.vocab_size,
    hiddenSize: json.hidden_size,
    intermediateSize: json.intermediate_size,
    layers: json.num_hidden_layers,
    heads: json.num_attention_heads,
    keyValueHeads: json.num_key_value_heads ?? json.num_attention_heads,
    headSize: json.head_dim ?? json.hidden_size / json.num_attention_heads,
    contextLength: json.max_position_embeddings,
    normEpsilon: json.rms_norm_eps,
    ropeTheta: (json.rope_scaling ?? json.rope_parameters)?.rope_theta ?? json.rope_theta,
    ropeScaling: json.rope_scaling ?? json.rope_parameters ?? undefined,
    biased: biasedProjections(json),
    tiedEmbeddings: json.tie_word_embeddings,
    endTokens: json.eos_token_id,
  }))
  .refine(
    ({ heads, keyValueHeads }) => heads % keyValueHeads === 0,
    'num_attention_heads must be a multiple of num_key_value_heads',
  )
  .refine(({ headSize }) => headSize % 2 === 0, 'the size of an attention head must be even');

export type ModelConfig = z.output<typeof configSchema>;

type Shapes = Record<string, readonly number[]>;

/** The [outputs, inputs] of each projection, by module name. LoRA adapts every one. */
export function projectionShapes(config: ModelConfig): Record<string, readonly [number, number]> {
  const { hiddenSize, intermediateSize, heads, keyValueHeads, headSize } = config;
  const shapes: Record<string, [number, number]> = {};
  for (let index = 0; index < config.layers; index++) {
    const layer = `model.layers.${index}`;
    shapes[`${layer}.self_attn.q_proj`] = [heads * headSize, hiddenSize];
    shapes[`${layer}.self_attn.k_proj`] = [keyValueHeads * headSize, hiddenSize];
    shapes[`${layer}.self_attn.v_proj`] = [keyValueHeads * headSize, hiddenSize];
    shapes[`${layer}.self_attn.o_proj`] = [hiddenSize, heads * headSize];
    shapes[`${layer}.mlp.gate_proj`] = [intermediateSize, hiddenSize];
    shapes[`${layer}.mlp.up_proj`] = [intermediateSize, hiddenSize];
    shapes[`${layer}.mlp.down_proj`] = [hiddenSize, intermediateSize];
  }
  return shapes;
}

export function hasBias({ biased }: ModelConfig, module: string): boolean {
  return biased.some((projection) => module.endsWith(projection));
}

/** Every tensor that the weight files must hold. */
export function weightShapes(config: ModelConfig): Shapes {
  const { vocabularySize, hiddenSize } = config;
  const shapes: Shapes = {
    'model.embed_tokens.weight': [vocabularySize, hiddenSize],
    'model.norm.weight': [hiddenSize],
  };
  if (!config.tiedEmbeddings) shapes['lm_head.weight'] = [vocabularySize, hiddenSize];
  for (let index = 0; index < config.layers; index++) {
    shapes[`model.layers.${index}.input_layernorm.weight`] = [hiddenSize];
    shapes[`model.layers.${index}.post_attention_layernorm.weight`] = [hiddenSize];
  }
  for (const [module, shape] of Object.entries(projectionShapes(config))) {
    shapes[`${module}.weight`] = shape;
    if (hasBias(config, module)) shapes[`${module}.bias`] = [shape[0]];
  }
  return shapes;
}
