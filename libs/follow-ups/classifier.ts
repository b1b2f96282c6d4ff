import type { Logger } from 'pino';
import { duration } from '../config/duration.js';
import { describeError } from '../errors/errors.js';
import { EncoderSupervisor } from './encoder/supervisor.js';
import type { FollowUp } from './features.js';
import { readModels, type Kind, type Models, type VersionedModel } from './model-folder.js';
import { featuresOf, predict } from './model.js';
import type { FollowUpSettings } from './settings.js';

export interface Score {
  /** The probability that the message shows that the assistant's previous turn fell short. */
  value: number;
  scorer_version: string;
}

/** Scores follow-ups with the best model at hand. It starts nothing before the first of them. */
export class FollowUpClassifier {
  private models?: Models;
  private readonly encoder: EncoderSupervisor;
  /** Why the small model is standing in, as last logged. */
  private outage?: string;

  constructor(
    private readonly settings: FollowUpSettings,
    private readonly logger: Logger,
    private readonly onScored?: (model: Kind, messages: number) => void,
  ) {
    // A wrong folder should stop the start, not the first follow-up.
    if (settings.model) this.models = readModels(settings);
    this.encoder = new EncoderSupervisor(duration.parse(settings.wait), logger);
  }

  /** Rejects only when `signal` aborts, or when the settings insist on an encoder that fails. */
  async score(messages: FollowUp[], signal?: AbortSignal): Promise<Score[]> {
    if (messages.length === 0) return [];
    const { small, encoder } = (this.models ??= readModels(this.settings));
    if (!encoder) return this.scoreWith(small, messages);
    try {
      const texts = messages.map(({ text }) => text);
      const embeddings = await this.encoder.embed(texts, signal);
      if (this.outage) this.logger.info(`${encoder.version} scores follow-ups from here on`);
      this.outage = undefined;
      return this.scoreWith(encoder, messages, embeddings);
    } catch (error) {
      signal?.throwIfAborted();
      if (this.settings.classifier === 'encoder') {
        throw new Error('follow-ups wait for the encoder, as follow_ups.classifier says', {
          cause: error,
        });
      }
      const cause = describeError(error);
      if (cause !== this.outage) {
        this.logger.warn(`the small model, ${small.version}, scores follow-ups for now: ${cause}`);
      }
      this.outage = cause;
      return this.scoreWith(small, messages);
    }
  }

  close(): Promise<void> {
    return this.encoder.close();
  }

  private scoreWith(
    { kind, model, version }: VersionedModel,
    messages: FollowUp[],
    embeddings?: Float32Array[],
  ): Score[] {
    this.onScored?.(kind, messages.length);
    return messages.map((message, at) => ({
      value: predict(model, featuresOf(message, embeddings?.[at])),
      scorer_version: version,
    }));
  }
}
