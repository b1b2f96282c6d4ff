import { Inject, Injectable, type OnApplicationBootstrap } from '@nestjs/common';
import type { Config } from '../../libs/config/config.js';
import { Learner } from '../../libs/conventions/learner.js';
import type { Log } from '../../libs/log/log.js';
import { toMessage } from '../../libs/log/topics.js';
import { pause } from '../../libs/processes/pause.js';
import { Warehouse } from '../../libs/warehouse/warehouse.js';
import { Leadership } from '../runtime/leadership.js';
import { CONFIG, LOG } from '../runtime/tokens.js';

/** Closed episodes → convention. It leads apart from the controller, and holds up no rollback. */
@Injectable()
export class ConventionsService implements OnApplicationBootstrap {
  constructor(
    @Inject(CONFIG) private readonly config: Config,
    @Inject(LOG) private readonly log: Log,
    private readonly warehouse: Warehouse,
    private readonly leadership: Leadership,
  ) {}

  onApplicationBootstrap(): void {
    const policies = [...this.config.policies.values()].filter(({ conventions }) => conventions);
    this.leadership.runWriting('conventions', policies, ({ name, conventions }, write) => {
      const learner = new Learner(name, conventions!, this.log, this.warehouse);
      return async (signal) => {
        await learner.pass((records) => write(records.map((one) => toMessage(one))), signal);
        await pause(conventions!.interval, signal);
      };
    });
  }
}
