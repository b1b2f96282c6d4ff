import { describe, expect, it } from '@jest/globals';
import { answer, log, logs, messages, pairs, span, traceId, traces } from '../../test/otlp.js';
import { isOtlp, readOtlp, TraceMemory } from './otlp.js';

const CHAT = { 'gen_ai.conversation.id': 'c', 'gen_ai.request.model': 'm' };
const eventsOf = (...spans: Record<string, unknown>[]) => readOtlp(traces(spans)).events;

describe('a model call', () => {
  it('becomes an inference, with its latency to the nanosecond', () => {
    const attributes = {
      ...CHAT,
      'gen_ai.response.model': 'm-0301',
      'gen_ai.system': 'openai',
      'gen_ai.usage.prompt_tokens': 12,
      'gen_ai.request.temperature': 0.5,
      'gen_ai.request.max_tokens': -1,
      'gen_ai.response.finish_reasons': ['length'],
      'user.id': 42,
    };
    const times = {
      traceId: 'AB'.repeat(16),
      startTimeUnixNano: '1781293600999999999',
      endTimeUnixNano: '1781293601001000001',
    };
    const document = traces([span(1, 0, 'chat', attributes, times)], { 'onpolicy.policy': 'p' });
    expect(readOtlp(document, { source: 'import' }).events).toMatchObject([
      {
        ...{ type: 'inference', conversation_id: 'c', episode_id: 'ab'.repeat(16) },
        ...{ checkpoint: 'm-0301', policy: 'p', user_id: '42', source: 'import' },
        ...{ at: 1781293600999, latency_ms: 1.000002, finish_reason: 'length' },
        sampling: { temperature: 0.5, max_tokens: null },
        attributes: { 'gen_ai.provider.name': 'openai', 'gen_ai.usage.input_tokens': '12' },
      },
    ]);
  });

  it.each<[string | null, Record<string, unknown>, number]>([
    ['text_completion', {}, 1],
    ['generate_content', {}, 1],
    [null, { 'llm.request.type': 'chat' }, 1],
    [null, { 'gen_ai.usage.completion_tokens': 3 }, 1],
    ['embeddings', { 'gen_ai.usage.output_tokens': 0 }, 0],
    [null, {}, 0],
  ])('is known by operation %s and %j: %d', (operation, attributes, count) => {
    expect(eventsOf(span(1, 0, operation, { ...CHAT, ...attributes }))).toHaveLength(count);
  });
});

describe("a call's texts", () => {
  const callOf = (operation: string, attributes: object) =>
    eventsOf(span(1, 0, operation, { ...CHAT, ...attributes }))[0];

  it('are kept as the proxy keeps them, for an export', () => {
    const texts = {
      'gen_ai.input.messages': messages('a ='),
      'gen_ai.output.messages': answer(' 1'),
    };
    expect(callOf('text_completion', texts)).toMatchObject({
      prompt_text: 'a =',
      completion_text: ' 1',
    });
    const system = { 'gen_ai.system_instructions': '[{"type": "text", "content": "Be brief."}]' };
    expect(callOf('chat', { ...texts, ...system })).toMatchObject({
      prompt_text: '[{"role":"system","content":"Be brief."},{"role":"user","content":"a ="}]',
    });
  });

  it('do not pass for whole when a part is not text', () => {
    const beside = (role: string, type: string) => [
      { role, parts: [{ type: 'text', content: 'Look' }, { type }] },
    ];
    const attributes = {
      'gen_ai.input.messages': beside('user', 'blob'),
      'gen_ai.output.messages': beside('assistant', 'tool_call'),
      'gen_ai.response.finish_reasons': ['stop'],
    };
    expect(callOf('chat', attributes)).toMatchObject({
      prompt_text: null,
      finish_reason: 'tool_calls',
    });
  });
});

describe("an agent's span", () => {
  it.each<[string, object, string[], number]>([
    ['stands in for calls that were not reported', {}, ['execute_tool'], 1],
    ['adds no inference to its calls', {}, ['chat', 'chat'], 2],
    ['adds one if it alone is private', { 'onpolicy.private': true }, ['chat'], 2],
    ['adds one if it alone names the user', { 'user.id': 'u' }, ['chat'], 2],
  ])('%s, when sent again too', (_, attributes, operations, count) => {
    const children = operations.map((operation, step) => span(1, step + 1, operation, CHAT));
    const document = traces([span(1, 0, 'invoke_agent', { ...CHAT, ...attributes }), ...children]);
    const memory = new TraceMemory();
    const { events } = readOtlp(document, { memory });
    expect(events.filter(({ type }) => type === 'inference')).toHaveLength(count);
    expect(readOtlp(document, { memory }).events).toEqual(events);
  });
});

describe('a signal in a log record', () => {
  const SCORE = ['gen_ai.evaluation.result', { 'gen_ai.evaluation.score.value': 1 }] as const;
  const HUNK = ['copilot_chat.edit.hunk.action', { outcome: 'accepted' }] as const;
  const THUMBS = ['copilot_chat.user.feedback', { rating: 'positive' }] as const;
  const traced = { traceId: traceId(1) };
  const call = (trace: number, resource = {}) =>
    traces([span(trace, 0, 'chat', { ...CHAT, 'gen_ai.response.id': `r${trace}` })], resource);
  function lastFeedback(...documents: unknown[]) {
    const memory = new TraceMemory();
    const events = documents.flatMap((document) => readOtlp(document, { memory }).events);
    return events.findLast((event) => event.type === 'feedback' && event.name !== 'otlp.link');
  }

  it.each([
    [SCORE, {}, traced],
    [SCORE, { 'gen_ai.response.id': 'r1' }, {}],
    [SCORE, { 'gen_ai.response.id': 'r1' }, { traceId: traceId(9) }],
    [HUNK, {}, traced],
    [HUNK, { request_id: 'r1' }, {}],
    [HUNK, { request_id: 'unknown' }, traced],
  ])('%j with %j and %j finds its episode in either order', ([name, verdict], ids, fields) => {
    const record = logs([log(name, 0, { ...verdict, ...ids }, fields)]);
    const place = { conversation_id: 'c', episode_id: traceId(1), value: 1 };
    expect(lastFeedback(call(1), call(2), record)).toMatchObject(place);
    expect(lastFeedback(record, call(2), call(1))).toMatchObject(place);
  });

  it("goes to its conversation's latest episode if it names no other", () => {
    const record = logs([log(THUMBS[0], 0, { ...THUMBS[1], conversation_id: 'c' })]);
    expect(lastFeedback(call(1), call(2), record)).toMatchObject({ episode_id: traceId(2) });
    expect(lastFeedback(record)).toMatchObject({ conversation_id: 'c', episode_id: null });
  });

  it("does not follow the editor's trace into another turn", () => {
    const window = { 'service.name': 'copilot-chat', 'session.id': 'w' };
    const record = logs([log(HUNK[0], 0, { ...HUNK[1], request_id: 'r2' }, traced)], window);
    expect(lastFeedback(call(1, window), record)).toMatchObject({
      ...{ conversation_id: 'w', episode_id: null, inference_id: 'r2' },
    });
  });

  it('waits among a bounded number', () => {
    const records = Array.from({ length: 10_001 }, (_, index) =>
      log(HUNK[0], index, { ...HUNK[1], request_id: `r${index + 1}` }),
    );
    const memory = new TraceMemory();
    readOtlp(logs(records), { memory });
    expect([1, 2].map((trace) => readOtlp(call(trace), { memory }).events.length)).toEqual([1, 2]);
  });
});

describe('a tool call', () => {
  const failing = (message: string) => ({ status: { code: 2, message } });

  it.each<[Record<string, unknown>, Record<string, unknown>, string]>([
    [{}, { status: { code: 1 } }, 'ok'],
    [{ 'gen_ai.tool.call.result': 'ValidationError' }, {}, 'ok'],
    [{}, failing(''), 'failed'],
    [{ 'error.type': 'Error' }, failing('2 tests of validation failed'), 'failed'],
    [{ 'error.type': 'pydantic_core.ValidationError' }, {}, 'invalid'],
    [{ 'error.type': 'AI_NoSuchToolError' }, {}, 'invalid'],
    [{ 'error.type': 'Xe' }, failing('Canceled'), 'declined'],
  ])('with %j and %j is %s', (attributes, fields, status) => {
    const tool = span(1, 0, 'execute_tool', { 'gen_ai.tool.name': 't', ...attributes }, fields);
    expect(eventsOf(tool)).toMatchObject([{ type: 'tool_call', name: 't', status }]);
  });

  it.each<[string, unknown, string, string[]]>([
    ['create_file', { filePath: 'a.ts' }, 'Created', ['a.ts']],
    ['apply_patch', { input: '*** Update File: a\n+x\n*** Add File: b' }, '', ['a', 'b']],
    ['multi_replace_string_in_file', { replacements: [{ filePath: 'a' }] }, '', ['a']],
    ['replace_string_in_file', { filePath: 'a' }, 'String replacement failed: no match', []],
    ['create_file', undefined, '', ['']],
    ['read_file', { filePath: 'a' }, '', []],
  ])('%s of %j answering %j edits %j', (name, input, result, paths) => {
    const attributes = {
      'gen_ai.tool.name': name,
      'gen_ai.tool.call.result': result,
      ...(input !== undefined && { 'gen_ai.tool.call.arguments': JSON.stringify(input) }),
    };
    const [, ...edits] = eventsOf(span(1, 0, 'execute_tool', attributes));
    expect(edits).toMatchObject(paths.map((path) => ({ type: 'edit', path })));
  });
});

describe('a follow-up', () => {
  const first = (question: string) => ({
    ...CHAT,
    'gen_ai.input.messages': messages(question),
    'gen_ai.output.messages': answer('Done.'),
  });
  const linkOf = (question: string) => eventsOf(span(1, 0, 'chat', first(question)))[1]!.id;
  const history = [
    { role: 'user', content: 'Fix it' },
    { role: 'assistant', content: 'Done.' },
    { role: 'user', content: 'Still broken' },
  ];
  const flat = history.flatMap(({ role, content }, index) => [
    [`gen_ai.prompt.${index}.role`, role],
    [`gen_ai.prompt.${index}.content`, content],
  ]);
  const current = messages('Fix it', 'Done.', 'Still broken');
  const asEvents = history.map(({ role, content }) => ({
    name: `gen_ai.${role}.message`,
    attributes: pairs({ content }),
  }));

  it.each<[string, Record<string, unknown>, Record<string, unknown>]>([
    ['JSON text', { 'gen_ai.input.messages': current }, {}],
    ['a structure', { 'gen_ai.input.messages': JSON.parse(current) as unknown }, {}],
    ['numbered attributes', Object.fromEntries(flat) as Record<string, unknown>, {}],
    ['gen_ai.prompt', { 'gen_ai.prompt': JSON.stringify(history) }, {}],
    ['span events', {}, { events: asEvents }],
    [
      "Copilot's prompt",
      {
        'gen_ai.input.messages': messages(
          '<context>today</context><userRequest>\nFix it\n</userRequest>',
          'Done.',
          '<context>later</context><userRequest>\nStill broken\n</userRequest>',
        ),
      },
      {},
    ],
  ])('in %s names the reply that it answers', (_, attributes, fields) => {
    expect(eventsOf(span(2, 0, 'chat', { ...CHAT, ...attributes }, fields))[1]).toMatchObject({
      ...{ type: 'follow_up', text: 'Still broken', previous_reply: 'Done.' },
      ...{ episode_id: null, inference_id: linkOf('Fix it') },
    });
  });

  it('is read from a log record of the details too', () => {
    const attributes = { ...CHAT, 'gen_ai.input.messages': current };
    const name = 'gen_ai.client.inference.operation.details';
    const { events } = readOtlp(logs([log(name, 0, attributes, { traceId: traceId(2) })]));
    expect(events).toMatchObject([{ type: 'follow_up', inference_id: linkOf('Fix it') }]);
  });

  it('tells two short replies apart by their questions', () => {
    expect(linkOf('Fix it')).not.toBe(linkOf('Test it'));
  });

  it.each([
    ['a first message', messages('Fix it')],
    ['messages that the sender cut off', current.slice(0, -9)],
    [
      "a tool's result in the user's role",
      JSON.stringify([
        history[0],
        { role: 'assistant', parts: [{ type: 'text', content: 'Looking' }, { type: 'tool_call' }] },
        { role: 'user', parts: [{ type: 'tool_call_response', response: 'no' }] },
      ]),
    ],
  ])('is not found in %s', (_, input) => {
    const events = eventsOf(span(2, 0, 'chat', { ...CHAT, 'gen_ai.input.messages': input }));
    expect(events.map(({ type }) => type)).toEqual(['inference']);
  });
});

describe('a span that names no conversation', () => {
  const [chat, tool] = [span(1, 0, 'chat', CHAT), span(1, 1, 'execute_tool')];

  it('takes that of any span of its trace in the document', () => {
    const root = span(1, 2, null, { 'session.id': 's' });
    expect(eventsOf(tool, root)).toMatchObject([{ conversation_id: 's' }]);
  });

  it.each([
    ['follows one that did', [chat, tool, chat], 'c'],
    ['is followed by one that does', [tool, chat, tool], traceId(1)],
  ])('stays in one episode when it %s', (_, spans, conversation) => {
    const memory = new TraceMemory();
    const events = spans.flatMap((each) => readOtlp(traces([each]), { memory }).events);
    expect(events.map((event) => event.conversation_id)).toEqual(spans.map(() => conversation));
  });

  it("prefers its trace's conversation to its own session", () => {
    const { events } = readOtlp(traces([tool, chat], { 'session.id': 's' }));
    expect(events.map((event) => event.conversation_id)).toEqual(['c', 'c']);
  });

  it('is remembered for a bounded time', () => {
    const memory = new TraceMemory();
    for (let trace = 0; trace <= 100_000; trace++) memory.conversationOf(`${trace}`, 'c');
    expect([memory.recall('0'), memory.recall('50000')]).toEqual([undefined, 'c']);
  });
});

describe('a document', () => {
  it('accounts for every record', () => {
    const spans = [
      span(1, 0, 'chat', CHAT),
      span(1, 1, null),
      span(1, 2, 'chat', CHAT, { traceId: 'xyz' }),
      span(1, 3, 'chat', CHAT, { spanId: '' }),
      span(1, 4, 'chat', { ...CHAT, 'gen_ai.request.top_p': 7 }),
    ];
    const records = [
      log('browser.page_view', 0, {}),
      log('copilot_chat.edit.feedback', 0, { outcome: 'saved', request_id: 'r' }),
      log('copilot_chat.edit.feedback', 0, { outcome: 'accepted', request_id: '' }),
      log('copilot_chat.edit.survival', 0, { did_branch_change: true, request_id: 'r' }),
    ];
    expect(readOtlp({ ...traces(spans), ...logs(records) })).toMatchObject({
      used: 1,
      ignored: { unrelated: 2, no_verdict: 1, no_episode: 1, branch_changed: 1 },
      rejected: [
        'traceId: must be 32 hex digits, got "xyz"',
        '"chat": traceId and spanId: are required',
        '"chat": sampling.top_p: must be a number from 0 to 1, got 7',
      ],
    });
  });

  it('is read whatever stands where a scalar should', () => {
    const odd = { toString: 1, valueOf: 1 };
    const attributes = [
      ...pairs({ ...CHAT, 'gen_ai.operation.name': 'chat', 'onpolicy.private': odd }),
      ...pairs({ 'gen_ai.output.messages': [{ parts: [{ type: odd }] }] }),
      ...['intValue', 'doubleValue', 'stringValue'].map((key) => ({ key, value: { [key]: odd } })),
    ];
    expect(eventsOf(span(1, 0, 'chat', {}, { attributes }))).toMatchObject([{ checkpoint: 'm' }]);
  });

  it('is refused if its lists are not lists', () => {
    expect(() => readOtlp({ resourceSpans: [{ scopeSpans: 1 }] })).toThrow(/^scopeSpans: must be/);
  });

  it('is told from other JSON', () => {
    const documents = [traces([]), logs([]), { type: 'close' }, [], null];
    expect(documents.map(isOtlp)).toEqual([true, true, false, false, false]);
  });
});

it('remembers no conversation that is too long to be one', () => {
  const memory = new TraceMemory();
  const long = span(1, 0, 'chat', { ...CHAT, 'gen_ai.conversation.id': 'c'.repeat(257) });
  expect(readOtlp(traces([long]), { memory }).rejected).toHaveLength(1);
  expect(memory.recall(traceId(1))).toBeUndefined();
});
