import { Module } from '@nestjs/common';
import { TrainerService } from './trainer.service.js';

/** batch_sealed → an adapter, and checkpoint_published */
@Module({ providers: [TrainerService] })
export class TrainerModule {}
