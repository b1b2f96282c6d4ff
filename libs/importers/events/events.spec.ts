import { join } from 'node:path';
import { describe, expect, it } from '@jest/globals';
import {
  fileSaver,
  ndjson,
  readImport,
  readImportWith,
  SAVED_AS,
} from '../../../test/importing.js';
import { Spool } from './spool.js';

const save = fileSaver();
const event = (type: string, id: string | number, more?: object) => ({
  ...{ type, id, conversation_id: 'c' },
  ...more,
});
const inference = (id: string | number, more?: object) =>
  event('inference', id, { checkpoint: 'base', ...more });
const followUp = (id: string, more?: object) => event('follow_up', id, { text: 'café', ...more });

/** Each event as `episode/id`, where a `close` that the import added is `.`. */
async function order(...files: object[][]): Promise<string> {
  const { events } = await readImport(...files.map((list, n) => save(`${n}`, ndjson(list))));
  return events.map((e) => `${e.episode_id}/${`${e.id}`.replace(/^close:.*/, '.')}`).join(' ');
}

describe("a file of the project's events", () => {
  it('sends each episode whole and closes it, across files', async () => {
    const signals = [followUp('y', { episode_id: 'b' }), followUp('x', { episode_id: 'a' })];
    expect(await order([inference('a'), inference('b')], signals)).toBe('a/a a/x a/. b/b b/y b/.');
  });

  it('gives a signal the episode that it would have found in its place', async () => {
    const events = [
      followUp('early'),
      inference('a'),
      event('edit_check', 'check', { edit_id: 'edit', survival: 1 }),
      inference('b'),
      inference('a2', { episode_id: 'a' }),
      event('edit', 'edit', { path: 'p', inference_id: 'a2' }),
      followUp('latest'),
    ];
    expect(await order(events)).toBe('a/early a/a a/check a/a2 a/edit a/. b/b b/latest b/.');
  });

  it("keeps the file's own closes in their places", async () => {
    const events = [
      ...[inference('a'), event('close', 'own', { episode_id: 'a' }), followUp('late')],
      ...[inference('b'), event('close', 'all'), followUp('later'), inference('d')],
    ];
    expect(await order(events)).toBe('a/a a/own a/late b/b b/. b/later d/d d/. undefined/all');
  });

  it('closes no episode that it did not begin', async () => {
    expect(await order([followUp('x', { episode_id: 'live' })])).toBe('live/x');
  });

  it('marks inferences as imported, unless they are synthetic', async () => {
    const list = [
      inference(1),
      inference(2, { source: 'LIVE' }),
      inference(3, { source: 'synthetic' }),
    ];
    const { ofType } = await readImport(save('a', ndjson(list)));
    expect(ofType('inference').map(({ source }) => source)).toEqual([
      'import',
      'import',
      'synthetic',
    ]);
  });

  it('reports bad events by line, and holds back the signals of a refused inference', async () => {
    const list = [
      inference('a', { policy: 'tabs' }),
      followUp('x'),
      inference('b'),
      followUp('y', { txet: 'no' }),
      followUp('b'),
    ];
    const file = save('a', `\n${ndjson(list)}{"type":"clo`);
    const policies = new Map(Object.entries({ default: {}, tab: {} }));
    const { events, problems } = await readImportWith({ policies }, file);
    expect(events).toMatchObject([{ id: 'b' }, { type: 'close' }]);
    expect(problems.map(({ line, message }) => `${line} ${message}`).sort()).toEqual([
      '2 policy: "tabs" is not configured; did you mean "tab"?',
      '3 left out, because its inference was refused',
      '5 txet: unknown field; did you mean "text"?',
      '6 id: is that of an earlier inference',
      '7 not valid JSON, or cut off',
    ]);
  });

  it.each(SAVED_AS)(
    'reads NDJSON and an array with %s like the clean file',
    async (_name, resave) => {
      const list = [inference(7), followUp('x')];
      const { events } = await readImport(save('clean', ndjson(list)));
      for (const text of [ndjson(list), JSON.stringify(list, null, 2)]) {
        expect(await readImport(save('a', resave(text)))).toMatchObject({ events, problems: [] });
      }
    },
  );
});

describe('an OTLP file', () => {
  it('gives imported episodes that close', async () => {
    const attributes = Object.entries({
      'gen_ai.operation.name': 'chat',
      'gen_ai.request.model': 'm',
    });
    const span = {
      ...{ name: 'chat', traceId: 'ab'.repeat(16), spanId: 'cd'.repeat(8) },
      attributes: attributes.map(([key, stringValue]) => ({ key, value: { stringValue } })),
    };
    const documents = [
      { resourceSpans: [{ scopeSpans: [{ spans: [span] }] }] },
      { resourceSpans: 1 },
    ];
    const { events, problems } = await readImport(save('a', ndjson(documents)));
    expect(events).toMatchObject([{ checkpoint: 'm', source: 'import' }, { type: 'close' }]);
    expect(problems).toMatchObject([{ line: 2 }]);
  });
});

describe("Copilot's suggestion telemetry", () => {
  it('gives an episode for each showing, however often it is redrawn', async () => {
    const states = [
      'Shown',
      'Replay',
      'Accepted',
      'Shown',
      'Shown',
      'Rejected',
      'Replay',
      'Accepted',
    ];
    const rows = states.map((StateName, n) => ({
      ...{ UserId: 0, TimeGenerated: `2022-08-08T16:05:0${n}Z`, StateName },
      CurrentSuggestion: JSON.stringify('f(x)\n'),
    }));
    const { ofType } = await readImport(save('a', ndjson(rows)));
    const outcomes = ofType('suggestion').map(({ outcome }) => outcome);
    expect(outcomes).toEqual(['accepted', 'superseded', 'rejected', 'accepted']);
    expect(ofType('inference')[0]).toMatchObject({ policy: 'tab', completion_text: 'f(x)\n' });
  });

  it('names the field of a bad row, unless the row is no object', async () => {
    const row = { UserId: 0, TimeGenerated: 'soon', StateName: 'Shown', CurrentSuggestion: 'f' };
    const { problems } = await readImport(save('a', `${ndjson([row])}\n42`));
    expect(problems.map(({ message }) => message)).toEqual([
      'TimeGenerated: expected a time',
      'Invalid input: expected object, received number',
    ]);
  });
});

describe('Spool', () => {
  it('keeps the order within each group, through the disk', async () => {
    const spool = new Spool<[number, string]>(([n]) => `${n % 300}`, 500);
    for (let n = 0; n < 900; n++) await spool.add([n, 'é\n']);
    const groups = [];
    for await (const group of spool.groups()) groups.push(group);
    await spool.close();
    expect(groups.sort((a, b) => a[0]![0] - b[0]![0])).toEqual(
      Array.from({ length: 300 }, (_, n) => [n, n + 300, n + 600].map((m) => [m, 'é\n'])),
    );
  });
});

const data = process.env.ONPOLICY_TEST_DATA;

(data ? describe : describe.skip)('the public data', () => {
  it('holds 386 accepted and 710 rejected suggestions', async () => {
    const { ofType, problems } = await readImport(join(data!, 'suggestions'));
    const count = (wanted: string) =>
      ofType('suggestion').filter((e) => e.outcome === wanted).length;
    expect([count('accepted'), count('rejected'), problems]).toEqual([386, 710, []]);
  });

  it('holds OTLP files that all import', async () => {
    const { ofType, problems } = await readImport(join(data!, 'otlp'));
    expect(problems).toEqual([]);
    const episodes = new Set(
      ofType('inference').map((e) => `${e.conversation_id} ${e.episode_id}`),
    );
    expect(ofType('close')).toHaveLength(episodes.size);
    expect(ofType('tool_call').length).toBeGreaterThan(0);
  });
});
