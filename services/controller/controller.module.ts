import { Module } from '@nestjs/common';
import { AdaptersService } from './adapters.service.js';
import { ControllerService } from './controller.service.js';
import { FailuresService } from './failures.service.js';
import { ReplicasService } from './replicas.service.js';

/** The only author of decisions on the checkpoints topic. */
@Module({ providers: [ControllerService, AdaptersService, ReplicasService, FailuresService] })
export class ControllerModule {}
