import { Body, Controller, HttpCode, Post } from '@nestjs/common';
import { OutOfScope, ownsPolicy } from '../../libs/access/scope.js';
import { parseAnswer } from '../../libs/publishing/requests.js';
import type { Answer } from '../../libs/release/batch-index.js';
import { AllowScoped } from '../runtime/allow.js';
import { KeyScope } from '../runtime/guard.js';
import { AnswersService } from './answers.service.js';

/** An outside trainer → checkpoint_published or training_failed */
@Controller('v1/checkpoints')
export class CheckpointsController {
  constructor(private readonly answers: AnswersService) {}

  @Post()
  @AllowScoped('train')
  @HttpCode(200)
  post(@Body() body: string | undefined, @KeyScope() scope?: string): Promise<Answer> {
    const request = parseAnswer(body);
    if (ownsPolicy(scope, request.policy)) return this.answers.answer(request);
    throw new OutOfScope("policy: a key with a scope can answer only for that scope's own policy");
  }
}
