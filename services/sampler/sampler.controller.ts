import { Body, Controller, Get, HttpCode, Post, Res } from '@nestjs/common';
import type { FastifyReply } from 'fastify';
import type { ChoicesRequest } from '../../libs/model/sampling/choices.js';
import { Allow, Open } from '../runtime/allow.js';
import { chatForm } from './chat-form.js';
import { completionForm } from './completion-form.js';
import { endEvents, sendEvents } from './events.js';
import { ModelProcess } from './model-process.js';
import { chunksOf, modelsReply, wholeReply, type Form } from './replies.js';
import {
  chatBody,
  completionBody,
  fromChatBody,
  fromCompletionBody,
  loadBody,
  parse,
  unloadBody,
  type ChatBody,
  type CompletionBody,
} from './requests.js';

@Controller()
export class SamplerController {
  constructor(private readonly process: ModelProcess) {}

  @Post('v1/completions')
  @Allow('emit')
  @HttpCode(200)
  complete(@Body() json: unknown, @Res() reply: FastifyReply): Promise<void> {
    const body = parse(completionBody, json);
    return this.answer(body, fromCompletionBody(body), completionForm(body), reply);
  }

  @Post('v1/chat/completions')
  @Allow('emit')
  @HttpCode(200)
  chat(@Body() json: unknown, @Res() reply: FastifyReply): Promise<void> {
    const body = parse(chatBody, json);
    return this.answer(body, fromChatBody(body), chatForm(body), reply);
  }

  @Post('v1/load_lora_adapter')
  @Allow('admin')
  @HttpCode(200)
  async loadAdapter(@Body() json: unknown): Promise<string> {
    const { lora_name, lora_path } = parse(loadBody, json);
    await this.process.loadAdapter(lora_name, lora_path);
    return `Success: loaded ${lora_name}`;
  }

  @Post('v1/unload_lora_adapter')
  @Allow('admin')
  @HttpCode(200)
  unloadAdapter(@Body() json: unknown): string {
    const { lora_name } = parse(unloadBody, json);
    this.process.unloadAdapter(lora_name);
    return `Success: unloaded ${lora_name}`;
  }

  @Get('v1/models')
  @Allow('emit')
  models(): object {
    return modelsReply(this.process);
  }

  @Get('health')
  @Open()
  async health(): Promise<object> {
    await this.process.available();
    return this.process.runsOn;
  }

  private async answer(
    body: CompletionBody | ChatBody,
    request: ChoicesRequest,
    form: Form,
    reply: FastifyReply,
  ): Promise<void> {
    const model = body.model ?? this.process.model.name;
    const progress = this.process.complete(model, request, hangUp(reply));
    if (body.stream) {
      for await (const chunks of chunksOf(progress, form, model, body.stream_options)) {
        sendEvents(reply, chunks);
      }
      endEvents(reply);
    } else {
      for await (const whole of progress) void reply.send(wholeReply(whole, form, model));
    }
  }
}

/** Aborts when the client leaves before it has its answer. */
function hangUp({ raw }: FastifyReply): AbortSignal {
  const controller = new AbortController();
  raw.once('close', () => {
    if (!raw.writableEnded) controller.abort();
  });
  return controller.signal;
}
