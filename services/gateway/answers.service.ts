import { ConflictException, Inject, Injectable, NotFoundException } from '@nestjs/common';
import { Artifacts } from '../../libs/artifacts/artifacts.js';
import type { Config } from '../../libs/config/config.js';
import { quote } from '../../libs/errors/spelling.js';
import type { Log } from '../../libs/log/log.js';
import { Turnstile } from '../../libs/processes/turnstile.js';
import { checkCheckpoint } from '../../libs/publishing/check-checkpoint.js';
import { findConflict, repeats } from '../../libs/publishing/conflicts.js';
import type { AnswerRequest } from '../../libs/publishing/requests.js';
import type { Answer, IndexedBatch } from '../../libs/release/batch-index.js';
import { namesOf } from '../../libs/release/release.js';
import { Releases } from '../../libs/release/releases.js';
import { CONFIG, LOG } from '../runtime/tokens.js';
import { fromLog, fromStore } from './outages.js';

/**
 * Takes outside trainers' answers. Gateways share no lock, so the log's order decides: each appends
 * its answer, reads it back, and looks which one the release took.
 */
@Injectable()
export class AnswersService {
  /** Within one gateway, the loser of a race need not reach the log. */
  private readonly appending = new Turnstile(1);

  constructor(
    @Inject(CONFIG) private readonly config: Config,
    @Inject(LOG) private readonly log: Log,
    private readonly releases: Releases,
    private readonly artifacts: Artifacts,
  ) {}

  /** Gives the event that answers the batch, which an earlier try may have appended. */
  async answer(request: AnswerRequest): Promise<Answer> {
    const batch = await this.find(request.policy, request.batch_id);
    const earlier = this.outcome(request, batch);
    if (earlier) return earlier;
    const event = await this.toEvent(request, batch);
    return this.appending.run(async () => {
      await fromLog(() => this.releases.catchUp());
      if (!this.outcome(request, batch)) {
        await fromLog((signal) => this.releases.append([event], (m) => this.log.append(m), signal));
      }
      return this.outcome(request, batch)!;
    });
  }

  /** It reads the log first, since a trainer may have heard of the batch from another gateway. */
  async find(policy: string, batch_id: string): Promise<IndexedBatch> {
    await fromLog(() => this.releases.catchUp());
    const batch = this.releases.batches.batch(policy, batch_id);
    if (batch) return batch;
    throw new NotFoundException(`the policy ${quote(policy)} has no batch ${quote(batch_id)}`);
  }

  /** Gives the name of the checkpoint that would answer the batch, or throws a 409. */
  requireOpen(batch: IndexedBatch, parent?: string): string {
    const release = this.releases.of(batch.sealed.policy);
    const conflict = findConflict(release, batch, parent);
    if (conflict) throw new ConflictException(conflict);
    return namesOf(release.policy, release.batches).checkpoint;
  }

  /** The request's event if that is the batch's answer, and null if it still can be. Else a 409. */
  private outcome(request: AnswerRequest, batch: IndexedBatch): Answer | null {
    if (repeats(request, batch.answer)) return batch.answer;
    this.requireOpen(batch, 'parent' in request ? request.parent : undefined);
    return null;
  }

  private async toEvent(request: AnswerRequest, batch: IndexedBatch): Promise<Answer> {
    if (request.type === 'training_failed') return request;
    const { sealed } = batch;
    const checkpoint = this.requireOpen(batch);
    const event = { ...request, checkpoint, reward_version: sealed.reward_version };
    await fromStore(checkCheckpoint(event, sealed, this.artifacts, this.config.model.source));
    return event;
  }
}
