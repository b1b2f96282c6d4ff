import { Inject, Module, type OnApplicationBootstrap } from '@nestjs/common';
import type { Log } from '../../libs/log/log.js';
import { decide } from '../../libs/release/decide.js';
import { nextStep } from '../../libs/release/next-step.js';
import { Releases } from '../../libs/release/releases.js';
import { MODES } from '../../libs/release/settings.js';
import { Leadership } from '../runtime/leadership.js';
import { LOG } from '../runtime/tokens.js';

const POLL_MS = 200;

/**
 * The controller of a stopped folder, while a command visits it. It knows neither the model nor the
 * modes, so it acts only while an operator's rollback waits.
 */
@Module({})
export class CaretakerModule implements OnApplicationBootstrap {
  constructor(
    @Inject(LOG) private readonly log: Log,
    private readonly releases: Releases,
    private readonly leadership: Leadership,
  ) {}

  onApplicationBootstrap(): void {
    this.leadership.runWithScopes('controller', MODES, (policy, append, feed) => async (signal) => {
      const release = this.releases.of(policy.name);
      const isAsked = release.requests.some(({ action }) => action === 'rollback');
      const step = nextStep(release, policy, this.log.now());
      if (isAsked && step.type === 'roll_back') await append(decide(release, step));
      else if (feed) await feed.until(() => this.releases.of(policy.name) !== release, signal);
      else await this.releases.catchUp({ waitMs: POLL_MS, signal });
    });
  }
}
