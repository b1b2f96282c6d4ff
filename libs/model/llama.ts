// The model, defined once. The sampler runs this graph, and the trainer differentiates it.
import { matrixName } from './adapter.js';
import { hasBias, type ModelConfig } from './config.js';
import {
  add,
  apply,
  concat,
  constant,
  input,
  integers,
  less,
  linear,
  matMul,
  mul,
  reshape,
  shapeOf,
  transpose,
  transposeMatrices,
  weight,
  where,
  type Graph,
  type Node,
} from './graph/nodes.js';
import { ropeFrequencies } from './rope.js';

/** One layer's keys and values, each [rows, tokens, keyValueHeads × headSize]. */
export interface KeysAndValues {
  readonly keys: Node;
  readonly values: Node;
}

/** What earlier runs computed for the tokens before these. */
export interface Past {
  /** [rows, pastTokens]. Padding has a position beyond every token, which hides it. */
  readonly positions: Node;
  readonly layers: readonly KeysAndValues[];
}

export interface Llama {
  /** [rows × picks, vocabulary]: the next token's logits at each picked place. */
  readonly logits: Node;
  /** The keys and values of this run's tokens, for a later run's `Past`. */
  readonly layers: readonly KeysAndValues[];
  /** What enters each layer. All that a layer computes follows from it. */
  readonly stream: readonly Node[];
  /** The adapter's matrices. They are inputs, so each run may use another adapter. */
  readonly matrices: Graph;
}

/** What attention needs to know of the places that it computes, the same in every layer. */
interface Places {
  /** The shape [rows, places, -1]. */
  readonly byRow: Node;
  readonly cos: Node;
  readonly sin: Node;
  /** Added to the scores: hides every key that comes after its query. */
  readonly mask: Node;
}

/** Its inputs, other than `past`, are made by `llamaFeeds`. */
export function llama(config: ModelConfig, past?: Past): Llama {
  const { hiddenSize, heads, keyValueHeads } = config;
  const positions = input('positions');
  const keyPositions = past ? concat([past.positions, positions], 1) : positions;
  const everywhere = describePlaces(config, positions, keyPositions);
  const picked = describePlaces(config, input('picked_positions'), keyPositions);
  const matrices: Record<string, Node> = {};
  const layers: KeysAndValues[] = [];
  const stream: Node[] = [];

  const norm = (x: Node, module: string): Node =>
    apply('RMSNormalization', [x, weight(`${module}.weight`)], { epsilon: config.normEpsilon });

  const project = (x: Node, module: string): Node => {
    const matrix = (name: string): Node => (matrices[name] = input(name));
    const low = mul(linear(x, matrix(matrixName(module, 'A'))), input('lora_scale'));
    const product = linear(x, weight(`${module}.weight`));
    const base = hasBias(config, module) ? add(product, weight(`${module}.bias`)) : product;
    return apply('Gemm', [low, transpose(matrix(matrixName(module, 'B')), [1, 0]), base]);
  };

  // Multiplying by one-hot rows has a gradient that needs no scatter.
  const pick = (x: Node): Node => {
    const rows = reshape(byRow(x, everywhere), [0, 1, -1, hiddenSize]);
    return reshape(matMul(input('picks'), rows), [-1, hiddenSize]);
  };

  // Activations are [rows × places, hiddenSize].
  const embeddings = weight('model.embed_tokens.weight');
  let x = apply('Gather', [embeddings, input('tokens', 'int32')]);

  for (let index = 0; index < config.layers; index++) {
    const layer = `model.layers.${index}`;
    stream.push(x);
    let normed = norm(x, `${layer}.input_layernorm`);
    const keys = rotate(project(normed, `${layer}.self_attn.k_proj`), keyValueHeads, everywhere);
    const values = byRow(project(normed, `${layer}.self_attn.v_proj`), everywhere);
    layers.push({ keys, values });

    // Past the last layer's keys and values, only the picked places affect the result.
    const places = index === config.layers - 1 ? picked : everywhere;
    if (places === picked) {
      x = pick(x);
      normed = norm(x, `${layer}.input_layernorm`);
    }

    const queries = rotate(project(normed, `${layer}.self_attn.q_proj`), heads, places);
    const earlier = past?.layers[index];
    const attended = attend(config, queries, places.mask, {
      keys: earlier ? concat([earlier.keys, keys], 1) : keys,
      values: earlier ? concat([earlier.values, values], 1) : values,
    });
    x = add(x, project(attended, `${layer}.self_attn.o_proj`));

    normed = norm(x, `${layer}.post_attention_layernorm`);
    const gate = project(normed, `${layer}.mlp.gate_proj`);
    const up = project(normed, `${layer}.mlp.up_proj`);
    const gated = mul(mul(gate, apply('Sigmoid', [gate])), up);
    x = add(x, project(gated, `${layer}.mlp.down_proj`));
  }

  const head = config.tiedEmbeddings ? embeddings : weight('lm_head.weight');
  return { logits: linear(norm(x, 'model.norm'), head), layers, stream, matrices };
}

function byRow(x: Node, places: Places): Node {
  return apply('Reshape', [x, places.byRow]);
}

function rotate(x: Node, heads: number, places: Places): Node {
  return apply('RotaryEmbedding', [byRow(x, places), places.cos, places.sin], { num_heads: heads });
}

/**
 * Grouped-query attention. The heads that share keys are laid out as further queries of one head,
 * [rows, keyValueHeads, places × group, headSize], so that keys and values are never repeated.
 */
function attend(config: ModelConfig, queries: Node, mask: Node, seen: KeysAndValues): Node {
  const { heads, keyValueHeads, headSize } = config;
  const byHead = (x: Node): Node => transpose(reshape(x, [0, 0, keyValueHeads, -1]), [0, 2, 1, 3]);

  const grouped = reshape(byHead(queries), [0, 0, -1, headSize]);
  const scaled = mul(grouped, constant(headSize ** -0.5));
  const scores = add(matMul(scaled, transposeMatrices(byHead(seen.keys))), mask);
  const mixed = matMul(apply('Softmax', [scores]), byHead(seen.values));

  const ungrouped = reshape(mixed, [0, 0, -1, (heads / keyValueHeads) * headSize]);
  return reshape(transpose(ungrouped, [0, 2, 1, 3]), [-1, heads * headSize]);
}

function describePlaces(config: ModelConfig, positions: Node, keyPositions: Node): Places {
  const { heads, keyValueHeads, headSize, ropeTheta, ropeScaling } = config;
  const column = reshape(positions, [0, 0, 1]);
  const angles = mul(column, constant(ropeFrequencies(headSize, ropeTheta, ropeScaling)));

  const perQuery = apply('Expand', [column, integers([1, 1, heads / keyValueHeads])]);
  const isLater = less(reshape(perQuery, [0, 1, -1, 1]), reshape(keyPositions, [0, 1, 1, -1]));
  return {
    byRow: concat([shapeOf(positions), integers([-1])], 0),
    cos: apply('Cos', [angles]),
    sin: apply('Sin', [angles]),
    mask: where(isLater, constant(-1e30), constant(0)),
  };
}
