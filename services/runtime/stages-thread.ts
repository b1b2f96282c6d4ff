// The thread that `stages.ts` starts: the same NestJS modules, over parts that the main thread owns.
import 'reflect-metadata';
import { parentPort } from 'node:worker_threads';
import { Module } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import { pino, type Level } from 'pino';
import type { Config } from '../../libs/config/config.js';
import { secretsOf } from '../../libs/config/secrets.js';
import { conceal } from '../../libs/errors/secrets.js';
import { LmdbLog } from '../../libs/log/lmdb-log.js';
import { keepLargeHeapTight, memoryUse } from '../../libs/memory/headroom.js';
import { Peer } from '../../libs/processes/calls.js';
import { BorrowedWarehouse } from '../../libs/warehouse/borrowed.js';
import { Warehouse } from '../../libs/warehouse/warehouse.js';
import { RewarderModule } from '../rewarder/rewarder.module.js';
import { ScorerModule } from '../scorer/scorer.module.js';
import { WarehouseModule } from '../warehouse/warehouse.module.js';
import { closers } from './closers.js';
import { logFolder } from './data-folder.js';
import { Jobs } from './jobs.js';
import { Metrics, type Readings } from './metrics.js';
import type { HostMethods, Stage } from './stages.js';
import { CONFIG, LOG, LOGGER } from './tokens.js';

const MODULES = { scorer: ScorerModule, rewarder: RewarderModule, warehouse: WarehouseModule };

@Module({})
class StagesModule {}

const { defer, closeAll } = closers();
const metrics = new Metrics();
let log: LmdbLog | undefined;

const methods = {
  async start(options: { config: Config; stages: Stage[]; level: string }): Promise<void> {
    const { config, stages, level } = options;
    keepLargeHeapTight();
    conceal(secretsOf(config));
    const logger = pino(
      { level, base: null, timestamp: false, formatters: { level: (level) => ({ level }) } },
      { write: (line) => host.tell('log', JSON.parse(line) as { level: Level; msg: string }) },
    );
    // Each thread has listeners of its own, and Node's would print plain text among the lines of JSON.
    process.removeAllListeners('warning').on('warning', ({ message }) => logger.warn(message));
    const warehouse = new BorrowedWarehouse(() => host.call('locateWarehouse', undefined));
    defer(() => warehouse.close());
    log = await LmdbLog.open({
      folder: logFolder(config),
      through: (write) => host.call('store', { write, memory: memoryUse() }),
    });
    defer(() => {
      const closing = log!.close();
      log = undefined;
      return closing;
    });

    const providers = [
      Jobs,
      { provide: CONFIG, useValue: config },
      { provide: LOGGER, useValue: logger },
      { provide: LOG, useValue: log },
      { provide: Metrics, useValue: metrics },
      { provide: Warehouse, useValue: warehouse },
    ];
    const imports = stages.map((stage) => MODULES[stage]);
    const app = await NestFactory.createApplicationContext(
      { module: StagesModule, global: true, imports, providers, exports: providers },
      { logger: false, abortOnError: false },
    );
    defer(() => app.close());
  },

  notice: (places: string[]): void => log?.notice(places),

  measure: (): Promise<Readings> => metrics.ofThisThread(),

  async stop(): Promise<void> {
    await closeAll();
    // Once the reply has gone. In a thread this ends only the thread.
    setImmediate(() => process.exit());
  },
};

export type StageMethods = typeof methods;

const host: Peer<HostMethods> = new Peer(parentPort!, methods);
