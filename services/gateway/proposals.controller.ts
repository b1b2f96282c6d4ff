import {
  Body,
  ConflictException,
  Controller,
  HttpCode,
  Inject,
  NotFoundException,
  Param,
  Post,
} from '@nestjs/common';
import type { Config } from '../../libs/config/config.js';
import { InputError } from '../../libs/errors/errors.js';
import { hintFor, quote } from '../../libs/errors/spelling.js';
import { parseRequest } from '../../libs/history/requests.js';
import type { Log } from '../../libs/log/log.js';
import type { ModelProposed } from '../../libs/records/types.js';
import { Releases } from '../../libs/release/releases.js';
import { isRepeat, isReserved, proposalRequest } from '../../libs/serving/proposal.js';
import { Allow } from '../runtime/allow.js';
import { CONFIG, LOG } from '../runtime/tokens.js';
import { fromLog } from './outages.js';

/** A model that is deployed elsewhere → model_proposed */
@Controller('v1/policies/:name')
export class ProposalsController {
  constructor(
    @Inject(CONFIG) private readonly config: Config,
    @Inject(LOG) private readonly log: Log,
    private readonly releases: Releases,
  ) {}

  @Post('proposals')
  @Allow('admin')
  @HttpCode(200)
  async propose(@Param('name') policy: string, @Body() body?: string): Promise<ModelProposed> {
    this.requireReleasing(policy);
    const { model = null, ...request } = parseRequest(proposalRequest, body);
    const { checkpoint } = request;
    if (isReserved(checkpoint, this.config.policies.keys())) {
      throw new InputError(
        `checkpoint: ${quote(checkpoint)} is kept for the base model, the holdback or a trained checkpoint; choose another name`,
      );
    }
    const event: ModelProposed = { type: 'model_proposed', policy, ...request, model };
    const { releases } = this;
    await fromLog(() => releases.catchUp());
    if (!releases.batches.proposal(policy, checkpoint)) {
      await fromLog((signal) => releases.append([event], (m) => this.log.append(m), signal));
    }
    // Between two gateways that take one name at once, the log's order decides.
    const taken = releases.batches.proposal(policy, checkpoint);
    if (taken && isRepeat(event, taken, releases.of(policy))) return taken;
    throw new ConflictException(
      `${policy} has had a model named ${checkpoint}, and its episodes bear that name; choose another`,
    );
  }

  private requireReleasing(name: string): void {
    const { policies } = this.config;
    const mode = policies.get(name)?.mode;
    if (!mode) {
      const hint = hintFor(name, [...policies.keys()]);
      throw new NotFoundException(`${quote(name)} is not a policy; ${hint}`);
    }
    if (mode !== 'release')
      throw new ConflictException(`the mode of ${name} is ${mode}, not release`);
  }
}
