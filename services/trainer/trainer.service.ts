import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { Inject, Injectable, type OnApplicationBootstrap, type OnModuleInit } from '@nestjs/common';
import type { Logger } from 'pino';
import { Artifacts } from '../../libs/artifacts/artifacts.js';
import { artifactSettings, type Config, type Policy } from '../../libs/config/config.js';
import { InputError } from '../../libs/errors/errors.js';
import { findTeacher } from '../../libs/hints/teacher.js';
import { identifyModel } from '../../libs/model/identity.js';
import { Turnstile } from '../../libs/processes/turnstile.js';
import type { BatchSealed, CheckpointPublished } from '../../libs/records/types.js';
import { namesOf, type Release, type ReleaseEvent } from '../../libs/release/release.js';
import { Releases } from '../../libs/release/releases.js';
import { ACTIVE_MODES } from '../../libs/release/settings.js';
import { configuredOf } from '../../libs/scopes/names.js';
import { trainWithRetries } from '../../libs/training/retries.js';
import { Leadership } from '../runtime/leadership.js';
import { CONFIG, LOGGER } from '../runtime/tokens.js';

const POLL_MS = 1000;

interface Run {
  modelDir: string;
  policy: Policy;
  release: Release;
  batch: BatchSealed;
  signal: AbortSignal;
}

/** Answers each sealed batch once. Until that answer is on the log, a restart takes it up again. */
@Injectable()
export class TrainerService implements OnModuleInit, OnApplicationBootstrap {
  /** Policies take turns, so that memory holds one training run. */
  private readonly turns = new Turnstile(1);
  /** The folder of each policy's `hints.teacher`. */
  private readonly teachers = new Map<string, string>();

  constructor(
    @Inject(CONFIG) private readonly config: Config,
    @Inject(LOGGER) private readonly logger: Logger,
    private readonly releases: Releases,
    private readonly artifacts: Artifacts,
    private readonly leadership: Leadership,
  ) {}

  /** A teacher that cannot be used stops the start, and so costs no batch. */
  async onModuleInit(): Promise<void> {
    const { source, device } = this.config.model;
    for (const { name, mode, hints } of this.config.policies.values()) {
      if (!source || mode === 'observe' || !hints?.teacher) continue;
      this.logger.info({ policy: name, teacher: hints.teacher }, 'obtaining the teacher');
      const folder = await findTeacher(hints.teacher, source, { weights: true, device });
      this.teachers.set(name, folder);
    }
  }

  onApplicationBootstrap(): void {
    const modelDir = this.config.model.source;
    if (!modelDir) return;
    this.leadership.runWithScopes(
      'trainer',
      ACTIVE_MODES,
      (policy, append, feed) => async (signal) => {
        await feed?.until(() => this.releases.of(policy.name).cycle.phase === 'training', signal);
        signal.throwIfAborted();
        const release = await this.releases.until(policy.name, 'training', signal);
        const { batch } = release.cycle;
        if (batch.trainer !== 'builtin') return this.untilSettled(batch, signal);

        // A batch that times out is settled without an answer, and the next must not wait for it.
        const moot = new AbortController();
        const until = AbortSignal.any([signal, moot.signal]);
        this.untilSettled(batch, until).then(
          () => moot.abort(),
          // An outage of the log costs no training.
          () => undefined,
        );
        const run = { modelDir, policy, release, batch, signal: until };
        try {
          await append([await this.turns.run(() => this.answer(run))]);
        } catch (error) {
          if (!moot.signal.aborted) throw error;
        } finally {
          moot.abort();
        }
        await rm(this.progressDir(policy), { recursive: true, force: true });
      },
    );
  }

  private async untilSettled(
    { policy, batch_id }: BatchSealed,
    signal: AbortSignal,
  ): Promise<void> {
    for (;;) {
      signal.throwIfAborted();
      const { cycle } = this.releases.of(policy);
      if (cycle.phase !== 'training' || cycle.batch.batch_id !== batch_id) return;
      await this.releases.catchUp({ waitMs: POLL_MS, signal });
    }
  }

  /** Beside the artifacts, so that a standby that shares their folder takes up the same step. */
  private progressDir({ name }: Policy): string {
    return join(artifactSettings(this.config).folder, '.progress', name);
  }

  /** An outage, as of the artifact store, is thrown and so retried. It never costs the batch. */
  private async answer(run: Run): Promise<ReleaseEvent> {
    run.signal.throwIfAborted();
    try {
      return await this.train(run);
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      const { policy, batch_id } = run.batch;
      return { type: 'training_failed', policy, batch_id, reason: error.message };
    }
  }

  private async train(run: Run): Promise<CheckpointPublished> {
    const { modelDir, policy, release, batch, signal } = run;
    const { checkpoint } = namesOf(policy.name, release.batches);
    const parent = this.releases.batches.checkpoint(policy.name, batch.parent);
    const { engine, device: wanted } = this.config.model;
    const job = {
      modelDir,
      parent: batch.parent,
      parentDir: parent ? await this.artifacts.get(parent) : null,
      teacherDir: this.teachers.get(configuredOf(policy.name)),
      batchPath: await this.artifacts.get(batch),
      progressDir: this.progressDir(policy),
      // The batch says which update to make. How much memory it may take is this machine's affair.
      settings: { ...policy.training, ...batch.settings, memory_mb: policy.training.memory_mb },
      compute: { engine, device: wanted },
    };
    const [adapter, report] = await this.artifacts.put(`${policy.name}/${checkpoint}`, (outDir) =>
      trainWithRetries({ ...job, outDir }, signal, (cause) =>
        this.logger.warn(`${cause}; trying again`),
      ),
    );
    const model = await identifyModel(modelDir);
    this.logger.info({ checkpoint, engine, ...report }, `trained on ${report.device}`);
    const { device, kl, entropy, clipped_share, effective_sample_size, ...measured } = report;
    const rest = { ...measured, gpus: device === 'cuda' ? 1 : 0 };
    return {
      type: 'checkpoint_published',
      policy: policy.name,
      checkpoint,
      parent: batch.parent,
      batch_id: batch.batch_id,
      kind: 'lora',
      base_model: model.name,
      base_revision: model.revision,
      tokenizer_hash: model.tokenizer_hash,
      ...adapter,
      reward_version: batch.reward_version,
      kl,
      entropy,
      clipped_share,
      effective_sample_size,
      diagnostics: Object.fromEntries(
        Object.entries(rest).filter((entry): entry is [string, number] => entry[1] !== null),
      ),
    };
  }
}
