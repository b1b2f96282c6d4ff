import { z } from 'zod';
import { EMBEDDING_SIZE, ENCODER_ID } from './encoder/identity.js';
import { BUCKETS, extractTerms, vectorize, type FollowUp, type TermGroup } from './features.js';

/** Rises whenever the features change their meaning. */
export const FORMAT = 1;

const OUTDATED = 'this model was trained by another version of onpolicy; train it again';

/** A logistic regression on hashed terms, so the file holds none of the training text. */
export const smallModelSchema = z.strictObject({
  format: z.literal(FORMAT, OUTDATED),
  /** A digest of the labelled messages, by which an evaluation knows that it is not a fair one. */
  trained_on: z.string(),
  documents: z.int().positive(),
  document_counts: z.array(z.int().nonnegative()).length(BUCKETS),
  bias: z.number(),
  weights: z.array(z.number()).length(BUCKETS),
});

/** The same, with a weight for each number of the message's embedding. */
export const encoderModelSchema = smallModelSchema.extend({
  encoder: z.literal(ENCODER_ID, OUTDATED),
  embedding_weights: z.array(z.number()).length(EMBEDDING_SIZE),
});

export type FollowUpModel = z.infer<typeof smallModelSchema> | z.infer<typeof encoderModelSchema>;

/** A message as a model reads it. The small model needs no embedding. */
export interface Features {
  terms: TermGroup[];
  embedding?: Float32Array;
}

export function featuresOf(message: FollowUp, embedding?: Float32Array): Features {
  return { terms: extractTerms(message), embedding };
}

/** The probability that the message shows that the assistant's previous turn fell short. */
export function predict(model: FollowUpModel, features: Features): number {
  return sigmoid(logOdds(model, features));
}

export function logOdds(model: FollowUpModel, { terms, embedding }: Features): number {
  const { indices, values } = vectorize(terms, model);
  let total = model.bias;
  indices.forEach((bucket, at) => (total += model.weights[bucket]! * values[at]!));
  if ('encoder' in model) {
    model.embedding_weights.forEach((weight, at) => (total += weight * embedding![at]!));
  }
  return total;
}

export function sigmoid(odds: number): number {
  return 1 / (1 + Math.exp(-odds));
}
