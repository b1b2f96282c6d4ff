import { sum } from '../../stats/sum.js';
import { EMBEDDING_SIZE, ENCODER_ID } from '../encoder/identity.js';
import { BUCKETS, vectorize, type SparseVector, type Vocabulary } from '../features.js';
import { FORMAT, logOdds, type Features, type FollowUpModel } from '../model.js';
import { digestOf, type Example } from './examples.js';
import { splitByConversation } from './folds.js';
import { fitLogistic } from './logistic.js';

export type Prepared = Example & Features;

const PENALTY = { small: 0.3, encoder: 1 };
/** A standardised embedding gets a squared length of 2.5, about that of a message's terms. */
const EMBEDDING_SCALE = Math.sqrt(2.5 / EMBEDDING_SIZE);
const CALIBRATION_FOLDS = 4;
/** Holds the calibration's slope near 1 when there are few messages to set it by. */
const SLOPE_PENALTY = 10;

/** Marks the model-written messages, whose rate of complaints then shifts no other weight. */
const WRITTEN = BUCKETS;
const EMBEDDING = BUCKETS + 1;

/**
 * Gives the encoder's model if the examples have embeddings, and else the small one. `written`
 * helps to set the weights, while the calibration rests on `examples` alone.
 */
export function trainModel(examples: Prepared[], written: Prepared[]): FollowUpModel {
  const { slope, shift } = calibrate(examples, written);
  const model = fit(examples, written);
  const scaled = (weights: number[], digits: number): number[] =>
    weights.map((weight) => round(slope * weight, digits));
  return {
    ...model,
    trained_on: digestOf(examples),
    bias: round(slope * model.bias + shift, 6),
    weights: scaled(model.weights, 3),
    ...('encoder' in model && { embedding_weights: scaled(model.embedding_weights, 6) }),
  };
}

/** Platt scaling, on the log odds that each message gets from a model that never saw it. */
function calibrate(examples: Prepared[], written: Prepared[]): { slope: number; shift: number } {
  const folds = splitByConversation(examples, CALIBRATION_FOLDS, 0);
  const samples = folds.flatMap(({ training, heldOut }) => {
    if (!hasBothLabels(training)) return [];
    const model = fit(training, written);
    return heldOut.map((example) => {
      const offset = logOdds(model, example);
      const vector = { indices: Int32Array.of(0), values: Float64Array.of(offset) };
      return { vector, offset, label: example.label };
    });
  });
  if (!hasBothLabels(samples)) return { slope: 1, shift: 0 };
  const { bias, weights } = fitLogistic(samples, 1, SLOPE_PENALTY);
  return { slope: 1 + weights[0]!, shift: bias };
}

function fit(examples: Prepared[], written: Prepared[]): FollowUpModel {
  const all = [...examples, ...written];
  const vocabulary = vocabularyOf(all);
  const embeddings = all.flatMap(({ embedding }) => (embedding ? [embedding] : []));
  const columns = embeddings.length > 0 ? standardize(embeddings) : [];
  const samples = all.map(({ terms, embedding, label }, row) => {
    const dense = columns.map(({ mean, scale }, at) => (embedding![at]! - mean) * scale);
    const isWritten = Number(row >= examples.length);
    return { vector: append(vectorize(terms, vocabulary), WRITTEN, [isWritten, ...dense]), label };
  });
  const penalty = columns.length > 0 ? PENALTY.encoder : PENALTY.small;
  const { bias, weights } = fitLogistic(samples, EMBEDDING + columns.length, penalty);

  const termWeights = Array.from(weights.subarray(0, BUCKETS));
  const small = {
    format: FORMAT,
    trained_on: '',
    ...vocabulary,
    bias,
    weights: termWeights,
  } as const;
  if (columns.length === 0) return small;
  // With the standardisation folded in, the weights apply to an embedding as it comes.
  const embedding_weights = columns.map(({ scale }, at) => scale * weights[EMBEDDING + at]!);
  const centre = sum(columns.map(({ mean }, at) => mean * embedding_weights[at]!));
  return { ...small, bias: bias - centre, encoder: ENCODER_ID, embedding_weights };
}

function vocabularyOf(examples: Features[]): Vocabulary {
  const counts = new Array<number>(BUCKETS).fill(0);
  const lastSeenIn = new Int32Array(BUCKETS).fill(-1);
  examples.forEach(({ terms }, row) => {
    for (const group of terms) {
      for (const bucket of group.counts.keys()) {
        if (lastSeenIn[bucket] !== row) counts[bucket]!++;
        lastSeenIn[bucket] = row;
      }
    }
  });
  // A term of one message can only memorise it, which leaves new messages scored too low.
  return { documents: examples.length, document_counts: counts.map((n) => (n > 1 ? n : 0)) };
}

function standardize(embeddings: Float32Array[]): { mean: number; scale: number }[] {
  return Array.from({ length: EMBEDDING_SIZE }, (_, at) => {
    const column = embeddings.map((embedding) => embedding[at]!);
    const mean = sum(column) / column.length;
    const deviation = Math.sqrt(sum(column.map((value) => (value - mean) ** 2)) / column.length);
    return { mean, scale: deviation > 1e-6 ? EMBEDDING_SCALE / deviation : 0 };
  });
}

/** The vector, followed by `more` from the index `from` on. */
function append(vector: SparseVector, from: number, more: number[]): SparseVector {
  const { length } = vector.indices;
  const indices = new Int32Array(length + more.length).map((_, at) => from + at - length);
  const values = new Float64Array(indices.length);
  indices.set(vector.indices);
  values.set(vector.values);
  values.set(more, length);
  return { indices, values };
}

function hasBothLabels(samples: { label: 0 | 1 }[]): boolean {
  return new Set(samples.map(({ label }) => label)).size === 2;
}

/** Keeps the model file small. */
function round(value: number, digits: number): number {
  return Math.round(value * 10 ** digits) / 10 ** digits;
}
