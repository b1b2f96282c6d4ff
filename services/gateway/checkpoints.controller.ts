import { Body, Controller, HttpCode, Post } from '@nestjs/common';
import { parseAnswer } from '../../libs/publishing/requests.js';
import type { Answer } from '../../libs/release/batch-index.js';
import { AllowScoped } from '../runtime/allow.js';
import { AnswersService } from './answers.service.js';

/** An outside trainer → checkpoint_published or training_failed */
@Controller('v1/checkpoints')
export class CheckpointsController {
  constructor(private readonly answers: AnswersService) {}

  @Post()
  @AllowScoped('train')
  @HttpCode(200)
  post(@Body() body: string | undefined): Promise<Answer> {
    return this.answers.answer(parseAnswer(body));
  }
}
