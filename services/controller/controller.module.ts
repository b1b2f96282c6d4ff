import { Module } from '@nestjs/common';
import { AdaptersService } from './adapters.service.js';
import { AlertsService } from './alerts.service.js';
import { ControllerService } from './controller.service.js';
import { ConventionsService } from './conventions.service.js';
import { ReplicasService } from './replicas.service.js';
import { TasteService } from './taste.service.js';
import { WebhookService } from './webhook.service.js';

/** The only author of decisions on the checkpoints topic. */
@Module({
  providers: [
    ControllerService,
    AdaptersService,
    ReplicasService,
    AlertsService,
    WebhookService,
    ConventionsService,
    TasteService,
  ],
})
export class ControllerModule {}
