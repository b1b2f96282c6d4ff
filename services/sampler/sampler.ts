import 'reflect-metadata';
import { Module, type DynamicModule } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import { FastifyAdapter } from '@nestjs/platform-fastify';
import type { Logger } from 'pino';
import { LIMITS } from '../../libs/limits/limits.js';
import { DEFAULT_COMPUTE, type Compute } from '../../libs/model/graph/compute.js';
import { openModel } from '../../libs/model/model.js';
import { MAX_ADAPTERS } from '../../libs/serving/settings.js';
import { guard, type Access } from '../runtime/guard.js';
import { limitBodies } from './bodies.js';
import { OpenAiErrorFilter } from './error.filter.js';
import { ModelProcess } from './model-process.js';
import { SamplerController } from './sampler.controller.js';

export interface SamplerOptions {
  modelDir: string;
  compute?: Compute;
  /** How many adapters are in memory at once. */
  maxAdapters?: number;
  /** 0 takes any free port. */
  port: number;
  host?: string;
  /** Default: no key is needed on loopback, and none is known. */
  access?: Access;
  /** Further routes, for a sampler that is a process of its own. */
  imports?: DynamicModule['imports'];
  logger: Logger;
}

export interface Sampler {
  url: string;
  /** Requests in flight fail. */
  stop(): Promise<void>;
}

@Module({ controllers: [SamplerController] })
class SamplerModule {}

/** The built-in model server. Whoever may load an adapter can have it read any path. */
export async function startSampler(options: SamplerOptions): Promise<Sampler> {
  const {
    modelDir,
    port,
    host = '127.0.0.1',
    maxAdapters = MAX_ADAPTERS,
    imports,
    logger,
  } = options;
  // Callers pass all of the model's settings, and the process needs only these.
  const { engine, device } = options.compute ?? DEFAULT_COMPUTE;
  const modelProcess = new ModelProcess(
    await openModel(modelDir),
    { engine, device },
    maxAdapters,
    logger,
  );
  // Otherwise a kept-alive connection that was busy holds up the stop until it times out.
  const adapter = new FastifyAdapter({
    forceCloseConnections: true,
    bodyLimit: LIMITS.samplerBodyBytes,
  });
  guard(adapter.getInstance(), host, options.access);
  limitBodies(adapter.getInstance());
  const app = await NestFactory.create(
    {
      module: SamplerModule,
      imports,
      providers: [{ provide: ModelProcess, useValue: modelProcess }],
    },
    adapter,
    { logger: false, abortOnError: false },
  );
  app.useGlobalFilters(new OpenAiErrorFilter(logger));

  const stop = async (): Promise<void> => {
    await modelProcess.stop();
    await app.close();
  };
  try {
    await modelProcess.start();
    await app.listen(port, host);
    return { url: await app.getUrl(), stop };
  } catch (error) {
    await stop();
    throw error;
  }
}
