import { Module, type OnApplicationBootstrap } from '@nestjs/common';
import { Releases } from '../../libs/release/releases.js';
import { Leadership } from '../runtime/leadership.js';
import { GateService } from './gate.service.js';

const POLL_MS = 200;

/** Measures candidates and the live checkpoint, and appends each verdict as checkpoint_evaluated. */
@Module({ providers: [GateService] })
export class EvaluatorModule implements OnApplicationBootstrap {
  constructor(
    private readonly releases: Releases,
    private readonly leadership: Leadership,
    private readonly gate: GateService,
  ) {}

  onApplicationBootstrap(): void {
    this.leadership.run('evaluator', (policy, append) => async (signal) => {
      await this.releases.catchUp();
      const verdict = this.gate.check(policy, this.releases.of(policy.name));
      if (verdict) await append([verdict]);
      else await this.releases.catchUp({ waitMs: POLL_MS, signal });
    });
  }
}
