import { Module, type OnApplicationBootstrap } from '@nestjs/common';
import { judgeKl } from '../../libs/release/gate.js';
import { Releases } from '../../libs/release/releases.js';
import { Leadership } from '../runtime/leadership.js';

/** checkpoint_published → checkpoint_evaluated */
@Module({})
export class EvaluatorModule implements OnApplicationBootstrap {
  constructor(
    private readonly releases: Releases,
    private readonly leadership: Leadership,
  ) {}

  onApplicationBootstrap(): void {
    this.leadership.run('evaluator', ({ name, gate }, append) => async (signal) => {
      const { cycle } = await this.releases.until(name, 'evaluating', signal);
      await append([judgeKl(cycle.candidate, gate.max_kl)]);
    });
  }
}
