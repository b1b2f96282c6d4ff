import { Inject, Module, type OnApplicationBootstrap } from '@nestjs/common';
import { REWARDER } from '../../libs/log/lag.js';
import type { Log } from '../../libs/log/log.js';
import { memoryShortage, memoryUse } from '../../libs/memory/headroom.js';
import { pause } from '../../libs/processes/pause.js';
import { rewardPartition } from '../../libs/rewards/rewarding.js';
import { Jobs } from '../runtime/jobs.js';
import { Metrics } from '../runtime/metrics.js';
import { LOG } from '../runtime/tokens.js';

const MEMORY_CHECK_MS = 10_000;

/** observations → rewards, placements and progress */
@Module({})
export class RewarderModule implements OnApplicationBootstrap {
  constructor(
    @Inject(LOG) private readonly log: Log,
    private readonly jobs: Jobs,
    private readonly metrics: Metrics,
  ) {}

  onApplicationBootstrap(): void {
    this.jobs.repeat('rewarder', (signal) =>
      this.log.consume(REWARDER, signal, (claim) => rewardPartition(this.metrics.watch(claim))),
    );
    // Only reading on lets its episodes close, so it cannot refuse work as a gateway does.
    this.jobs.repeat('rewarder memory', async (signal) => {
      await pause(MEMORY_CHECK_MS, signal);
      const shortage = memoryShortage([memoryUse()]);
      if (shortage) throw new Error(shortage);
    });
  }
}
