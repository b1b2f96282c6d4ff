import {
  Controller,
  Get,
  Header,
  Inject,
  Module,
  ServiceUnavailableException,
  type DynamicModule,
} from '@nestjs/common';
import { describeError } from '../../libs/errors/errors.js';
import { Allow, Open } from './allow.js';
import type { Metrics } from './metrics.js';

export interface Probes {
  metrics: Metrics;
  /** Throws unless the process can do its work. */
  checkReady(): Promise<void>;
  /** Refreshes the metrics that are read rather than counted. It never throws. */
  measure(): Promise<void>;
}

const PROBES = Symbol('Probes');

@Controller()
class ReadinessController {
  constructor(@Inject(PROBES) private readonly probes: Probes) {}

  @Get('ready')
  @Open()
  async ready(): Promise<object> {
    await this.probes.checkReady().catch((error: unknown) => {
      throw new ServiceUnavailableException(describeError(error));
    });
    return { status: 'ok' };
  }

  @Get('metrics')
  @Allow('read')
  @Header('content-type', 'text/plain; version=0.0.4; charset=utf-8')
  async metrics(): Promise<string> {
    await this.probes.measure();
    return this.probes.metrics.text();
  }
}

/** Says only that the process is alive: a restart would not mend an outage elsewhere. */
@Controller()
class HealthController {
  @Get('health')
  @Open()
  health(): object {
    return { status: 'ok' };
  }
}

@Module({ controllers: [HealthController] })
export class HealthModule {}

/** `/ready` and `/metrics`. The sampler has a `/health` of its own, from vLLM's protocol. */
@Module({ controllers: [ReadinessController] })
export class ProbesModule {
  static of(probes: Probes): DynamicModule {
    return { module: ProbesModule, providers: [{ provide: PROBES, useValue: probes }] };
  }
}
