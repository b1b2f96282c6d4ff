import {
  Body,
  Controller,
  HttpCode,
  Inject,
  Post,
  Res,
  ServiceUnavailableException,
  type OnApplicationBootstrap,
} from '@nestjs/common';
import type { FastifyReply } from 'fastify';
import { Artifacts } from '../../libs/artifacts/artifacts.js';
import type { Config } from '../../libs/config/config.js';
import { describeError } from '../../libs/errors/errors.js';
import { forget } from '../../libs/forgetting/forget.js';
import { forgetRequest, type Forgotten } from '../../libs/forgetting/request.js';
import { tombstonesOf } from '../../libs/forgetting/tombstones.js';
import { parseRequest } from '../../libs/history/requests.js';
import type { Log } from '../../libs/log/log.js';
import { Releases } from '../../libs/release/releases.js';
import { Warehouse } from '../../libs/warehouse/warehouse.js';
import { Allow } from '../runtime/allow.js';
import { Jobs } from '../runtime/jobs.js';
import { CONFIG, LOG } from '../runtime/tokens.js';
import { IntakeService } from './intake.service.js';
import { ShelfService } from './shelf.service.js';

/** An operator → tombstone. The subject is in the body, so that no access log has it. */
@Controller('v1/forget')
export class ForgetController implements OnApplicationBootstrap {
  constructor(
    @Inject(CONFIG) private readonly config: Config,
    @Inject(LOG) private readonly log: Log,
    private readonly warehouse: Warehouse,
    private readonly artifacts: Artifacts,
    private readonly releases: Releases,
    private readonly intake: IntakeService,
    private readonly shelves: ShelfService,
    private readonly jobs: Jobs,
  ) {}

  /** The intake goes by what this has read, and never waits for the log. */
  async onApplicationBootstrap(): Promise<void> {
    const tombstones = tombstonesOf(this.log);
    await tombstones.catchUp();
    this.jobs.repeat('tombstones', (signal) => tombstones.catchUp({ waitMs: 5000, signal }));
  }

  @Post()
  @Allow('admin')
  @HttpCode(200)
  async forget(
    @Res({ passthrough: true }) reply: FastifyReply,
    @Body() body?: string,
  ): Promise<Forgotten> {
    const request = parseRequest(forgetRequest, body);
    const { config, log, warehouse, artifacts, releases } = this;
    const gone = new AbortController();
    reply.raw.once('close', () => gone.abort());
    try {
      // A call that the proxy has answered may still be on its way to the log.
      await this.intake.flush();
      const stores = { config, log, warehouse, artifacts, releases };
      const forgotten = await forget(request, stores, gone.signal);
      await this.shelves.refresh();
      return forgotten;
    } catch (error) {
      throw new ServiceUnavailableException(describeError(error));
    }
  }
}
