import { Controller, Get, Inject, Param, Query, ServiceUnavailableException } from '@nestjs/common';
import type { Status } from '../../libs/client/client.js';
import type { Config } from '../../libs/config/config.js';
import { examine } from '../../libs/doctor/examine.js';
import type { Finding } from '../../libs/doctor/finding.js';
import { describeError } from '../../libs/errors/errors.js';
import { CONSUMERS, offsetsOf, type ConsumerOffsets } from '../../libs/log/lag.js';
import type { Log } from '../../libs/log/log.js';
import { detailsOf, type PolicyDetails } from '../../libs/operating/details.js';
import { standingOf } from '../../libs/operating/standing.js';
import { liveOf } from '../../libs/release/release.js';
import { Releases } from '../../libs/release/releases.js';
import { nameOf } from '../../libs/rewards/settings.js';
import { Policies } from '../../libs/scopes/policies.js';
import { stepsOf } from '../../libs/scopes/steps.js';
import { ModelServer } from '../../libs/serving/model-server.js';
import { liveElsewhere } from '../../libs/serving/routable.js';
import { Warehouse } from '../../libs/warehouse/warehouse.js';
import { Allow, AllowOwnPolicy, AllowScoped } from '../runtime/allow.js';
import { CONFIG, LOG } from '../runtime/tokens.js';
import { IntakeService } from './intake.service.js';
import { anyPolicyNamed } from './policies.js';

@Controller('v1')
export class StatusController {
  constructor(
    @Inject(CONFIG) private readonly config: Config,
    @Inject(LOG) private readonly log: Log,
    @Inject(ModelServer) private readonly server: ModelServer | null,
    private readonly releases: Releases,
    private readonly policies: Policies,
    private readonly warehouse: Warehouse,
    private readonly intake: IntakeService,
  ) {}

  @Get('status')
  @AllowScoped('emit', 'read', 'train')
  status(): Status {
    return {
      model: this.server ? (this.server.name ?? 'an outside server') : null,
      policies: [...this.config.policies.values()].map((policy) => {
        const { name, reward, mode, window, batch, explore, trainer } = policy;
        const release = this.releases.of(name);
        const { cycle, batches, failure, halt } = release;
        const live = liveOf(release);
        return {
          name,
          reward: nameOf(reward),
          mode,
          window_ms: window,
          min_episodes: batch.min_episodes,
          explore_share: explore.share,
          live,
          live_url: liveElsewhere(release)?.url ?? null,
          phase: cycle.phase,
          batches,
          trainer,
          failure: failure && { batch_id: failure.batch_id, reason: failure.reason },
          halted: halt?.reason ?? null,
          ...standingOf(release, policy, this.log.now()),
          ...stepsOf(policy),
        };
      }),
      unrecorded_inferences: this.intake.unrecorded,
    };
  }

  @Get('policies/:name')
  @AllowOwnPolicy('read', 'train')
  policy(@Param('name') name: string): PolicyDetails {
    return detailsOf(anyPolicyNamed(this.config, this.policies, name), this.releases.of(name));
  }

  @Get('offsets')
  @AllowScoped('emit', 'read', 'train')
  async offsets(@Query('group') wanted?: string): Promise<ConsumerOffsets[]> {
    const consumers = CONSUMERS.filter(({ group }) => wanted === undefined || group === wanted);
    // Whoever waits for these offsets expects them to cover the answers that it has had.
    await this.intake.flush();
    return offsetsOf(this.log, consumers).catch((error: unknown) => {
      throw new ServiceUnavailableException(`the log is down: ${describeError(error)}`);
    });
  }

  @Get('doctor')
  @Allow('admin')
  doctor(): Promise<Finding[]> {
    return examine(this.config, this.log, this.warehouse);
  }
}
