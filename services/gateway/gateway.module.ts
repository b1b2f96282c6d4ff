import { Module } from '@nestjs/common';
import { ConsoleController } from '../console/console.controller.js';
import { AnswersService } from './answers.service.js';
import { ArtifactsController } from './artifacts.controller.js';
import { AssignmentController } from './assignment.controller.js';
import { CheckpointsController } from './checkpoints.controller.js';
import { ConventionsController } from './conventions.controller.js';
import { EventsController } from './events.controller.js';
import { ExclusionsService } from './exclusions.service.js';
import { ForgetController } from './forget.controller.js';
import { HistoryController } from './history.controller.js';
import { IntakeService } from './intake.service.js';
import { OpenApiController } from './openapi.controller.js';
import { OperatorsController } from './operators.controller.js';
import { OtlpController } from './otlp.controller.js';
import { ProposalsController } from './proposals.controller.js';
import { ProxyController } from './proxy.controller.js';
import { RegistryController } from './registry.controller.js';
import { ReportController } from './report.controller.js';
import { RoutingService } from './routing.service.js';
import { ScopeAdaptersController } from './scope-adapters.controller.js';
import { ShelfService } from './shelf.service.js';
import { SqlController } from './sql.controller.js';
import { StatusController } from './status.controller.js';
import { StreamsController } from './streams.controller.js';
import { TasteController } from './taste.controller.js';

/** HTTP → usage */
@Module({
  controllers: [
    ArtifactsController,
    AssignmentController,
    CheckpointsController,
    ConsoleController,
    ConventionsController,
    EventsController,
    ForgetController,
    HistoryController,
    OpenApiController,
    OperatorsController,
    OtlpController,
    ProposalsController,
    ProxyController,
    RegistryController,
    ReportController,
    ScopeAdaptersController,
    SqlController,
    StatusController,
    StreamsController,
    TasteController,
  ],
  providers: [AnswersService, ExclusionsService, IntakeService, RoutingService, ShelfService],
})
export class GatewayModule {}
