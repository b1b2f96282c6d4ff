// Loads ONNX Runtime, so only the encoder's own process imports this.
import { availableParallelism } from 'node:os';
import ort from 'onnxruntime-node';
import { Codec } from '../../model/codec.js';
import { cutGraph } from './cut-graph.js';
import {
  EMBEDDING_SIZE,
  HEAD_TOKENS,
  HIDDEN_SIZE,
  LAYERS,
  OPENING_TOKENS,
  TAIL_TOKENS,
} from './identity.js';

export type Embed = (texts: string[]) => Promise<Float32Array[]>;

const STATES = `/encoder/layer.${LAYERS - 1}/output/LayerNorm/Add_1_output_0`;
const LOG_ERRORS_ONLY = 3;
const MOST_THREADS = 4;

export async function compileEncoder(weights: Buffer, tokenizer: Buffer): Promise<Embed> {
  const codec = new Codec(JSON.parse(tokenizer.toString()) as object, {});
  const session = await ort.InferenceSession.create(cutGraph(weights, STATES), {
    logSeverityLevel: LOG_ERRORS_ONLY,
    intraOpNumThreads: Math.min(availableParallelism(), MOST_THREADS),
    enableMemPattern: false,
    extra: { session: { intra_op: { allow_spinning: '0' } } },
  });

  const tokenize = (text: string): number[] => {
    const { ids } = codec.encode(text, { add_special_tokens: true });
    if (ids.length <= HEAD_TOKENS + TAIL_TOKENS) return ids;
    return [...ids.slice(0, HEAD_TOKENS), ...ids.slice(-TAIL_TOKENS)];
  };

  // Only messages of one length run together. Padding would cost time, and shift the rounding.
  return async (texts) => {
    const tokens = texts.map(tokenize);
    const embeddings = new Array<Float32Array>(texts.length);
    for (const length of new Set(tokens.map((ids) => ids.length))) {
      const members = [...tokens.keys()].filter((at) => tokens[at]!.length === length);
      const states = await run(
        session,
        members.map((at) => tokens[at]!),
      );
      const size = length * HIDDEN_SIZE;
      members.forEach((at, row) => {
        embeddings[at] = pool(states.subarray(row * size, (row + 1) * size));
      });
    }
    return embeddings;
  };
}

async function run(session: ort.InferenceSession, rows: number[][]): Promise<Float32Array> {
  const ids = BigInt64Array.from(rows.flat(), BigInt);
  const tensor = (data: BigInt64Array): ort.Tensor =>
    new ort.Tensor(data, [rows.length, ids.length / rows.length]);
  const outputs = await session.run({
    input_ids: tensor(ids),
    attention_mask: tensor(new BigInt64Array(ids.length).fill(1n)),
    token_type_ids: tensor(new BigInt64Array(ids.length)),
  });
  return outputs[STATES]!.data as Float32Array;
}

/** The first token is the tokenizer's own, and so no part of the opening. */
function pool(states: Float32Array): Float32Array {
  const opening = states.subarray(HIDDEN_SIZE, (1 + OPENING_TOKENS) * HIDDEN_SIZE);
  const embedding = new Float32Array(EMBEDDING_SIZE);
  embedding.set(meanState(states));
  embedding.set(meanState(opening), HIDDEN_SIZE);
  return embedding;
}

function meanState(states: Float32Array): Float64Array {
  const total = new Float64Array(HIDDEN_SIZE);
  for (let at = 0; at < states.length; at++) total[at % HIDDEN_SIZE]! += states[at]!;
  return total.map((value) => (value * HIDDEN_SIZE) / states.length);
}
