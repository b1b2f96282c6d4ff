import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { afterAll, beforeAll, describe, expect, it } from '@jest/globals';
import { HttpException, Module } from '@nestjs/common';
import { ROOT_CONTEXT, SpanStatusCode, trace } from '@opentelemetry/api';
import { OTLPLogExporter as JsonLogs } from '@opentelemetry/exporter-logs-otlp-http';
import { OTLPLogExporter as ProtoLogs } from '@opentelemetry/exporter-logs-otlp-proto';
import { OTLPTraceExporter as JsonSpans } from '@opentelemetry/exporter-trace-otlp-http';
import { OTLPTraceExporter as ProtoSpans } from '@opentelemetry/exporter-trace-otlp-proto';
import { resourceFromAttributes } from '@opentelemetry/resources';
import { LoggerProvider, SimpleLogRecordProcessor } from '@opentelemetry/sdk-logs';
import { BasicTracerProvider, SimpleSpanProcessor } from '@opentelemetry/sdk-trace-base';
import { pino } from 'pino';
import { loadConfig } from '../libs/config/load.js';
import { IntakeService } from '../services/gateway/intake.service.js';
import { OtlpController } from '../services/gateway/otlp.controller.js';
import { createHttpApp } from '../services/runtime/http.js';
import { Metrics } from '../services/runtime/metrics.js';
import { CONFIG } from '../services/runtime/tokens.js';
import { DocExamples } from './doc-examples.js';
import { answer, log, logs, messages, span, traceId, traces } from './otlp.js';
import { runPipeline, type RunningPipeline } from './running-pipeline.js';
import { needing } from './programs.js';

let pipeline: RunningPipeline;
beforeAll(async () => {
  pipeline = await runPipeline();
});
afterAll(() => pipeline.stop());

const PROTOBUF = 'application/x-protobuf';

async function send(path: string, document: unknown): Promise<void> {
  const response = await pipeline.post(path, document);
  expect([response.status, await response.json()]).toEqual([200, {}]);
}

function postBytes(path: string, body: Buffer, headers: Record<string, string>) {
  return fetch(pipeline.url + path, { method: 'POST', body: new Uint8Array(body), headers });
}

async function episodesOf(...conversations: string[]) {
  await pipeline.client.send(
    conversations.map((conversation_id) => ({ type: 'close', id: 'end', conversation_id })),
  );
  const named = conversations.map((id) => `'${id}'`).join();
  return pipeline.query(
    `SELECT * FROM episodes WHERE conversation_id IN (${named}) ORDER BY started_at`,
  );
}

describe('a saved file of events', () => {
  it('can be posted as it is, in UTF-16 and gzipped', async () => {
    const event = '{"type":"Inference","id":9007199254740993,"conversation_id":1,"checkpoint":"é"}';
    const file = gzipSync(Buffer.from(`\uFEFF${event}\r\n`, 'utf16le'));
    expect((await postBytes('/v1/events', file, {})).status).toBe(202);
    expect(await episodesOf('1')).toMatchObject([
      { episode_id: '9007199254740993', checkpoint: 'é' },
    ]);
  });
});

describe('OTLP over HTTP', () => {
  it.each([
    ['JSON', JsonSpans, JsonLogs, 'none'],
    ['protobuf', ProtoSpans, ProtoLogs, 'gzip'],
  ])("takes Copilot Chat's turn from the stock %s exporters", async (window, Spans, Logs, zip) => {
    const resource = resourceFromAttributes({ 'service.name': 'ide', 'session.id': window });
    const options = (path: string) => ({ url: pipeline.url + path, compression: zip as never });
    const spanProcessors = [new SimpleSpanProcessor(new Spans(options('/v1/traces')))];
    const processors = [new SimpleLogRecordProcessor({ exporter: new Logs(options('/v1/logs')) })];
    const tracing = new BasicTracerProvider({ resource, spanProcessors });
    const logging = new LoggerProvider({ resource, processors });
    const [tracer, logger] = [tracing.getTracer('test'), logging.getLogger('test')];
    const begin = (operation: string, attributes: object, context = ROOT_CONTEXT) =>
      tracer
        .startSpan(operation, { startTime: [1_781_293_600, 1] }, context)
        .setAttributes({ 'gen_ai.operation.name': operation, ...attributes })
        .setAttribute('copilot_chat.chat_session_id', 'panel');
    const end: [number, number] = [1_781_293_600, 250_000_002];
    const emit = (name: string, timestamp: number, attributes: object) =>
      logger.emit({
        timestamp,
        attributes: { 'event.name': name, request_id: 'r', ...attributes },
      });

    // The log records outrun the spans, and each span is a request of its own.
    const check = (delay: number, fourGram: number, noRevert: number, switched = false) =>
      emit('copilot_chat.edit.survival', 1_781_293_601_000 + delay, {
        ...{ survival_rate_four_gram: fourGram, survival_rate_no_revert: noRevert },
        ...{ time_delay_ms: delay, did_branch_change: switched, edit_source: 'apply_patch' },
      });
    check(30_000, 1, 0.25);
    check(5000, 1, 1);
    check(120_000, 0, 0, true);
    emit('copilot_chat.user.feedback', 1_781_293_700_000, {
      rating: 'negative',
      conversation_id: 'chat',
    });
    emit('copilot_chat.edit.feedback', 1_781_293_700_000, { outcome: 'accepted' });
    await logging.shutdown();

    const agent = begin('invoke_agent', { 'gen_ai.conversation.id': 'chat' });
    const within = trace.setSpan(ROOT_CONTEXT, agent);
    const call = { 'gen_ai.conversation.id': 'r', 'gen_ai.request.model': 'gpt' };
    begin('chat', { ...call, 'gen_ai.agent.name': 'promptCategorization' }).end(end);
    begin('execute_tool', { 'gen_ai.tool.name': 'apply_patch' }, within).end(end);
    begin('execute_tool', { 'gen_ai.tool.name': 'run_in_terminal' }, within)
      .setStatus({ code: SpanStatusCode.ERROR, message: 'Canceled' })
      .end(end);
    await tracing.forceFlush();
    begin('chat', call, within).end(end);
    begin('chat', call, within).end(end);
    agent.end(end);
    await tracing.shutdown();

    const episode_id = agent.spanContext().traceId;
    expect(await episodesOf(window)).toMatchObject([
      {
        ...{ episode_id, checkpoint: 'gpt', latency_ms: 500.000002 },
        ...{ tool_calls: 2, declined_tool_calls: 1, edits: 1, edit_persistence: 0.25 },
      },
    ]);
    expect(
      await pipeline.query(`SELECT name, value FROM signals
        WHERE episode_id = '${episode_id}' AND type = 'feedback' ORDER BY name`),
    ).toEqual([
      { name: 'edit_accepted', value: 1 },
      { name: 'thumbs', value: 0 },
    ]);
  });

  it('gives a follow-up to the turn before it, whatever is reordered or sent twice', async () => {
    const named = { 'gen_ai.conversation.id': 'talk', 'gen_ai.request.model': 'm' };
    const said = ['Fix the test', 'Done.', "No, that's wrong, it still fails", 'Sorry. Fixed.'];
    const turn = (number: number) => [
      span(number, 0, 'invoke_agent', named),
      span(number, 1, 'chat', {
        ...named,
        'gen_ai.input.messages': messages(...said.slice(0, number * 2 - 1)),
        'gen_ai.output.messages': answer(said[number * 2 - 1]!),
      }),
      span(number, 2, 'execute_tool', named),
    ];
    const spans = [...turn(1), ...turn(2)];
    for (const each of spans.toReversed()) await send('/v1/traces', traces([each]));
    await send('/v1/traces', traces(spans));
    const score = { 'gen_ai.evaluation.name': 'judge', 'gen_ai.evaluation.score.value': 0.5 };
    await send(
      '/v1/logs',
      logs([log('gen_ai.evaluation.result', 300, score, { traceId: traceId(2) })]),
    );

    const [first, second, ...others] = await episodesOf('talk');
    expect(first).toMatchObject({ episode_id: traceId(1), tool_calls: 1, latency_ms: 1000 });
    expect(first!.dissatisfied).toBeGreaterThan(0.5);
    expect(second).toMatchObject({ episode_id: traceId(2), tool_calls: 1, dissatisfied: null });
    expect(others).toEqual([]);
    expect(first!.inference_ids).toHaveLength(1);
    expect(
      await pipeline.query(
        `SELECT conversation_id, episode_id, value FROM signals WHERE name = 'judge'`,
      ),
    ).toEqual([{ conversation_id: 'talk', episode_id: traceId(2), value: 0.5 }]);
  });

  it('places signals that name no conversation, before their spans or after', async () => {
    const call = (trace: number) =>
      traces([
        span(trace, 0, 'chat', {
          'gen_ai.conversation.id': 'bare',
          'gen_ai.response.id': `r${trace}`,
        }),
      ]);
    const check = (survival_rate_four_gram: number, more: object) =>
      logs([log('copilot_chat.edit.survival', 9000, { survival_rate_four_gram, ...more })]);
    await send('/v1/logs', check(0.25, { request_id: 'r11' }));
    await send('/v1/logs', check(0.5, { request_id: 'r12', conversation_id: 'bare' }));
    for (const trace of [11, 12, 13]) await send('/v1/traces', call(trace));
    await send('/v1/logs', check(0.75, { request_id: 'r13' }));
    const episodes = await episodesOf('bare');
    expect(episodes.map(({ edit_persistence }) => edit_persistence)).toEqual([0.25, 0.5, 0.75]);
  });

  it('keeps the good spans of a request, and says what is wrong with the others', async () => {
    const spans = [span(3, 0, 'chat'), span(4, 0, 'chat', { 'onpolicy.policy': 'tba' })];
    const response = await pipeline.post('/v1/traces', traces([...spans, span(5, 0, null)]));
    expect(await response.json()).toEqual({
      partialSuccess: { rejectedSpans: '1', errorMessage: expect.stringMatching(/mean "tab"/) },
    });
    expect(await episodesOf(traceId(3), traceId(4))).toMatchObject([{ episode_id: traceId(3) }]);
    const metrics = await (await fetch(`${pipeline.url}/metrics`)).text();
    expect(metrics).toMatch(/^onpolicy_otlp_records_total\{outcome="unrelated"\} 1$/m);
  });

  it('answers protobuf in protobuf', async () => {
    const post = async (path: string, hex: string) => {
      const response = await postBytes(path, Buffer.from(hex, 'hex'), { 'content-type': PROTOBUF });
      expect(response.headers.get('content-type')).toBe(PROTOBUF);
      return [response.status, Buffer.from(await response.arrayBuffer()).toString('latin1')];
    };
    expect(await post('/v1/logs', '')).toEqual([200, '']);
    expect(await post('/v1/metrics', '0a00')).toEqual([200, '']);
    // One span, whose trace id is one byte.
    const cause = 'traceId: must be 32 hex digits, got "/w=="';
    expect(await post('/v1/traces', '0a07120512030a01ff')).toEqual([
      200,
      `\x0a\x2e\x08\x01\x12\x2a${cause}`,
    ]);
    const [status, body] = await post('/v1/traces', '0aff');
    expect([status, String(body).charCodeAt(0)]).toEqual([400, 0x12]);
    expect(body).toContain('not OTLP traces');
  });

  it.each([
    [400, 'not OTLP traces', Buffer.from('{"resourceSpans": ['), 'identity'],
    [400, 'no resourceSpans', Buffer.from('{"resourceLogs": []}'), 'identity'],
    [400, 'not valid gzip', Buffer.from('{}'), 'gzip'],
    [413, 'decompressed; a body may hold 16 MiB', gzipSync(Buffer.alloc(2 ** 24 + 1)), 'gzip'],
    [415, 'plain or gzip', Buffer.from('{}'), 'br'],
  ])('answers %d with a Status that says %j', async (status, message, body, encoding) => {
    const headers = { 'content-type': 'application/json', 'content-encoding': encoding };
    const response = await postBytes('/v1/traces', body, headers);
    expect([response.status, await response.json()]).toEqual([
      status,
      { message: expect.stringContaining(message) },
    ]);
  });

  it.each([429, 503])('asks for a retry when the intake answers %d', async (code) => {
    const append = () => Promise.reject(new HttpException('no brokers', code));
    const logger = pino({ level: 'silent' });
    const providers = [
      { provide: IntakeService, useValue: { append } },
      { provide: Metrics, useValue: new Metrics() },
      { provide: CONFIG, useValue: loadConfig({}) },
    ];
    @Module({ controllers: [OtlpController], providers })
    class Gateway {}
    const app = await createHttpApp({ module: Gateway }, '127.0.0.1', logger);
    await app.listen(0, '127.0.0.1');
    const body = JSON.stringify(traces([span(6, 0, 'chat')]));
    const response = await fetch(`${await app.getUrl()}/v1/traces`, { method: 'POST', body });
    const status: unknown = await response.json();
    await app.close();
    expect([response.status, response.headers.get('retry-after'), status]).toEqual([
      code,
      '1',
      { message: expect.stringContaining('no brokers') },
    ]);
  });

  const data = process.env.ONPOLICY_TEST_DATA;
  (data ? it : it.skip)(
    "takes Visual Studio's traces and the specification's examples",
    async () => {
      const folder = join(data!, 'otlp');
      for (const file of readdirSync(folder).filter((name) => /\.jsonl?$/.test(name))) {
        const text = readFileSync(join(folder, file), 'utf8');
        for (const body of file.endsWith('l') ? text.trim().split('\n').reverse() : [text]) {
          await send(body.includes('resourceLogs') ? '/v1/logs' : '/v1/traces', body);
        }
      }
      const episodes = await episodesOf(
        '4a8f63f6-7626-4416-a874-fc7bd2c3f005',
        'c0aca2e3-d1f2-4d28-bd5e-5dab29e2be28',
      );
      // Counted in the files: the tools under each invoke_agent span, and those of them that write.
      expect(episodes.map(({ tool_calls }) => tool_calls)).toEqual([3, 3, 2, 2, 1]);
      expect(episodes.map(({ edits }) => edits)).toEqual([1, 1, 0, 1, 0]);
    },
  );

  needing('curl').it('works as docs/otlp.md says', async () => {
    const page = new DocExamples('docs/otlp.md');
    const { url } = pipeline;
    await page.run('OTLPTraceExporter', { url });
    expect(await page.run('curl', { url })).toBe('{}');
    await pipeline.client.settle();
    expect((await page.run('onpolicy sql', { url })).trim()).toBe('2');
    const settings = JSON.parse(page.take('otlpEndpoint', ['json']).code) as object;
    expect(Object.values(settings)).toEqual([true, 'http://127.0.0.1:4400']);
    expect(page.unrun()).toEqual([]);
  });
});
