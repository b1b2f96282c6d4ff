import { describe, expect, it } from '@jest/globals';
import { bareProxy, refuse, standIn } from '../../test/stand-in-server.js';
import { SteppedPipeline } from '../../test/stepped-pipeline.js';
import type { UsageEvent } from '../events/input.js';
import type { Body } from '../serving/wire.js';

const user = (content: string) => ({ role: 'user', content });
const assistant = (content: string) => ({ role: 'assistant', content });
const calling = (id: string, name = 'read', written = '{"path": "a", "line": 1}') => ({
  role: 'assistant',
  content: null,
  tool_calls: [{ id, type: 'function', function: { name, arguments: written } }],
});
const resultOf = (message: Body) => ({
  role: 'tool',
  tool_call_id: (message.tool_calls as Body[])[0]!.id,
  content: 'text',
});
const tools = [{ type: 'function', function: { name: 'read' } }];
const LONG = 'The function is in a.ts, and it adds its two arguments.';

/** With several gateways, each call goes to one that has seen no other. */
async function chats(alone: boolean, policy: object = {}) {
  let replies: Body[] = [];
  const { url, requests } = await standIn('vllm', (_, response) =>
    replies.length === 0
      ? refuse(response, 400, 'unreadable')
      : {
          prompt_token_ids: [1],
          choices: replies.map((message, index) => ({
            ...{ index, message, finish_reason: 'stop', token_ids: [7] },
            logprobs: { content: [{ logprob: -1 }] },
          })),
        },
  );
  const events: UsageEvent[] = [];
  const open = () => bareProxy({ model: { url }, policies: { default: policy } }, alone, events);
  let gateway = await open();
  const checkpoints = ['base'];
  return {
    events,
    requests,
    checkpoints,
    restart: async () => void (gateway = await open()),
    async say(messages: Body[], answers: Body | Body[], more: Body = {}, headers = {}) {
      replies = [answers].flat();
      if (!alone) gateway = await open();
      gateway.checkpoints.splice(0, 2, ...checkpoints);
      const response = await gateway.post(
        { messages, tools, n: replies.length || 1, ...more },
        { headers },
      );
      const { choices = [] } = (await response.json()) as { choices?: { message: Body }[] };
      const header = (name: string) => response.headers.get(`x-onpolicy-${name}`)!;
      return {
        conversation: header('conversation'),
        episode: header('episode'),
        checkpoint: header('checkpoint'),
        said: choices.map(({ message }) => message),
      };
    },
    /** What the real scorer and rewarder make of the events, by episode. */
    async episodes() {
      const pipeline = await SteppedPipeline.open();
      await pipeline.send(0, ...events);
      await pipeline.runUntil(86_400_000);
      const rewards = await pipeline.records('rewards');
      await pipeline.log.close();
      const summaries = rewards.map((reward) => [
        reward.episode_id,
        {
          calls: reward.inference_ids.length,
          answered: reward.dissatisfied !== null,
          ...(reward.tool_calls > 0 && { tools: [reward.tool_calls, reward.invalid_tool_calls] }),
          ...(reward.excluded_reason && { excluded: reward.excluded_reason }),
        },
      ]);
      return Object.fromEntries(summaries) as Body;
    },
  };
}

const ANSWERED = { calls: 1, answered: true };
const UNANSWERED = { calls: 1, answered: false };

describe.each([
  ['one gateway', true],
  ['gateways that share nothing', false],
])('with no headers, on %s', (_, alone) => {
  it('a turn holds its tool calls, stays on its checkpoint, and gets the follow-up', async () => {
    const { say, episodes, events, requests, checkpoints } = await chats(alone);
    const messages: Body[] = [{ role: 'system', content: 'It is 10:00.' }, user('fix it')];
    const first = await say(messages, calling('c1'));
    checkpoints.unshift('default-0001');
    messages.push(...first.said, resultOf(first.said[0]!));
    const second = await say(messages, calling('c2', 'raed'));
    messages.push(...second.said, resultOf(second.said[0]!));
    const third = await say(messages, assistant('Done.\n'));
    messages[0] = { role: 'system', content: 'It is 10:01.' };
    const next = await say([...messages, assistant('Done.'), user('no')], assistant('Sorry.'));

    expect([first, second, third, next].map((r) => [r.conversation, r.checkpoint])).toEqual(
      ['base', 'base', 'base', 'default-0001'].map((name) => [first.conversation, name]),
    );
    expect(await episodes()).toEqual({
      [first.episode]: { calls: 3, answered: true, tools: [2, 1] },
      [next.episode]: UNANSWERED,
    });
    expect(events.slice(2, 6)).toMatchObject([
      { type: 'inference', sequence: 2 },
      { type: 'tool_call', status: 'invalid', inference_id: events[2]!.id },
      { type: 'inference', sequence: 3 },
      { type: 'follow_up', text: 'no', previous_reply: 'Done.', interrupted: false },
    ]);
    expect((requests[1]!.body.messages as Body[]).slice(2)).toEqual([
      calling('c1'),
      resultOf(calling('c1')),
    ]);
  });

  it('the same opening from two people, or asked again, is two episodes', async () => {
    const { say, episodes } = await chats(alone);
    const kept = await say([user('hi')], assistant('Hello.'));
    const other = await say([user('hi')], assistant('Hey.'));
    const next = await say([user('hi'), assistant('Hello.'), user('wrong')], assistant('Oh.'));
    expect(next.conversation).toBe(kept.conversation);
    expect(kept.conversation === other.conversation).toBe(!alone);
    expect(await episodes()).toEqual({
      [kept.episode]: ANSWERED,
      [other.episode]: UNANSWERED,
      [next.episode]: UNANSWERED,
    });
  });

  it('users who give their names share nothing, even with the same reply', async () => {
    const { say, episodes } = await chats(alone);
    const ann = await say([user('hi')], assistant('Hello.'), { user: 'a' });
    const bob = await say([user('hi')], assistant('Hello.'), { user: 'b' });
    await say([user('hi'), assistant('Hello.'), user('bye')], assistant('Bye.'), { user: 'a' });
    expect(ann.conversation).not.toBe(bob.conversation);
    expect(await episodes()).toMatchObject({ [ann.episode]: ANSWERED, [bob.episode]: UNANSWERED });
  });

  it('two tool loops with the same words stay apart', async () => {
    const { say } = await chats(alone);
    const starts = [await say([user('go')], calling('c1')), await say([user('go')], calling('c2'))];
    for (const { said, episode } of starts) {
      const { id } = (said[0]!.tool_calls as Body[])[0]!;
      const rewritten = calling(id as string, 'read', '{"line":1,"path":"a"}');
      const next = await say([user('go'), rewritten, resultOf(rewritten)], assistant('Done.'));
      expect(next.episode).toBe(episode);
    }
  });

  it('a regenerated answer is a new episode, and repeats no follow-up', async () => {
    const { say, events } = await chats(alone);
    await say([user('hi')], assistant('Hello.'));
    const messages = [user('hi'), assistant('Hello.'), user('more')];
    const [one, two] = [await say(messages, assistant('A')), await say(messages, assistant('B'))];
    expect([two.conversation, two.episode === one.episode]).toEqual([one.conversation, false]);
    expect(new Set(events.filter((e) => e.type === 'follow_up').map(({ id }) => id)).size).toBe(1);
  });

  it('each choice is an episode, and the next call continues the one that it shows', async () => {
    const { say, episodes } = await chats(alone);
    const { episode, said } = await say(
      [user('go')],
      [assistant('A'), assistant('B'), calling('c')],
    );
    await say([user('go'), said[1]!, user('thanks')], assistant('C'));
    await say([user('go'), said[2]!, resultOf(said[2]!)], assistant('D'));
    expect(await episodes()).toMatchObject({
      [episode]: UNANSWERED,
      [`${episode}.1`]: ANSWERED,
      [`${episode}.2`]: { calls: 2 },
    });
  });

  it('choices in the middle of a turn exclude it', async () => {
    const { say, episodes } = await chats(alone);
    const { episode, said } = await say([user('go')], calling('c'));
    await say([user('go'), ...said, resultOf(said[0]!)], [assistant('A'), assistant('B')]);
    expect(await episodes()).toMatchObject({ [episode]: { calls: 3, excluded: 'branched' } });
  });

  it('a turn whose start was never seen is excluded', async () => {
    const { say, episodes } = await chats(alone);
    const { episode } = await say(
      [user('go'), calling('c'), resultOf(calling('c'))],
      assistant('A'),
    );
    expect(await episodes()).toEqual({ [episode]: { ...UNANSWERED, excluded: 'lost_call' } });
  });

  it.each([{}, { 'x-onpolicy-episode': 'named' }])(
    'a broken call is trained on though the server refuses to read it back, with %j',
    async (headers) => {
      const { say, episodes, events } = await chats(alone || 'x-onpolicy-episode' in headers);
      const { episode, said } = await say([user('go')], calling('c', 'read', '{"a'), {}, headers);
      await say([user('go'), ...said, resultOf(said[0]!)], [], {}, headers);
      expect(events.at(-1)).toMatchObject({
        ...{ type: 'feedback', name: 'upstream_error', episode_id: episode },
        attributes: { error_status: '400' },
      });
      expect(await episodes()).toEqual({ [episode]: { ...UNANSWERED, tools: [1, 1] } });
    },
  );

  it('a turn goes on past a reminder, and past a picture that a tool made', async () => {
    const { say, episodes } = await chats(alone);
    const messages: Body[] = [user('go')];
    const { episode, said } = await say(messages, calling('c1'));
    messages.push(...said, resultOf(said[0]!), user('<system-reminder>Plan.</system-reminder>'));
    const second = (await say(messages, calling('c2'))).said[0]!;
    messages.push(second, resultOf(second), { role: 'user', content: [] });
    await say(messages, assistant('Done.'));
    expect(await episodes()).toEqual({ [episode]: { calls: 3, answered: false, tools: [2, 0] } });
  });

  it('a reply that comes back as two messages is one call', async () => {
    const { say, episodes } = await chats(alone);
    const { episode, said } = await say([user('go')], { ...calling('c'), content: 'Looking.' });
    const call = { ...said[0], content: null };
    await say([user('go'), assistant('Looking.'), call, resultOf(call)], assistant('Done.'));
    expect(await episodes()).toEqual({ [episode]: { calls: 2, answered: false, tools: [1, 0] } });
  });

  it('a private call leaves no text or token, nor do its signals', async () => {
    const { say, episodes, events } = await chats(alone);
    const headers = { 'x-onpolicy-private': 'true' };
    const call = { ...calling('c', 'read', '{"secret'), content: 'secret' };
    const { episode, said } = await say([user('secret')], call, { stop: 'secret' }, headers);
    await say([user('secret'), ...said, user('secret')], assistant('secret'), {}, headers);
    expect(events.map(({ type }) => type)).toEqual([
      'inference',
      'tool_call',
      'follow_up',
      'inference',
    ]);
    expect(JSON.stringify(events)).not.toMatch(/secret|tokens":\[\d/);
    expect((await episodes())[episode]).toMatchObject({ excluded: 'private' });
  });

  it('a secret that only the reasoning held takes the tokens, and the server sees each as sent', async () => {
    const { say, events, requests } = await chats(alone);
    const secret = 'password = "abc123"';
    await say([user('one')], { ...assistant('Done.'), reasoning_content: secret });
    await say([user(secret)], assistant('Done.'));
    const bare = { untrainable: 'secret', prompt_tokens: [], completion_tokens: [] };
    expect(events).toMatchObject([bare, bare]);
    expect(JSON.stringify(events)).not.toContain('abc123');
    expect(requests[1]!.body.messages).toEqual([user(secret)]);
  });

  it('a message in the middle of a tool loop interrupts the turn', async () => {
    const { say, events } = await chats(alone);
    const { episode, said } = await say([user('go')], calling('c'));
    const next = await say([user('go'), ...said, resultOf(said[0]!), user('stop')], assistant('A'));
    expect(next.episode).not.toBe(episode);
    expect(events[2]).toMatchObject({ type: 'follow_up', episode_id: episode, interrupted: true });
  });
});

describe('one gateway', () => {
  it('keeps every one of many identical exchanges', async () => {
    const { say, episodes } = await chats(true);
    for (let i = 0; i < 20; i++) await say([user('hi')], assistant('Hello.'));
    expect(Object.values(await episodes())).toEqual(Array(20).fill(UNANSWERED));
  });

  it('finds a turn after a restart, and after the client has dropped older messages', async () => {
    const { say, episodes, restart } = await chats(true);
    const first = await say([user('hi')], assistant('Hello.'));
    await restart();
    const second = await say([user('hi'), assistant('Hello.'), user('where?')], assistant(LONG));
    const third = await say([user('where?'), assistant(LONG), user('thanks')], assistant('Bye.'));
    expect(third.conversation).toBe(first.conversation);
    expect(await episodes()).toMatchObject({
      [first.episode]: ANSWERED,
      [second.episode]: ANSWERED,
    });
  });

  it("does not take a prompt's examples for a conversation", async () => {
    const { say, events } = await chats(true);
    for (const word of ['a', 'b', 'c']) {
      await say([user('cat'), assistant('chat'), user(word)], assistant(word));
    }
    expect(events.filter(({ type }) => type === 'follow_up')).toHaveLength(1);
    expect(new Set(events.map(({ conversation_id }) => conversation_id)).size).toBe(3);
  });

  it('finds a reply that the client began for the model', async () => {
    const { say, episodes } = await chats(true);
    const { episode } = await say([user('hi'), assistant('Hel')], assistant('lo.'));
    await say([user('hi'), assistant('Hello.'), user('bye')], assistant('Bye.'));
    expect((await episodes())[episode]).toEqual(ANSWERED);
  });

  it('excludes a turn in which a call was answered twice', async () => {
    const { say, episodes } = await chats(true);
    const { episode, said } = await say([user('go')], calling('c'));
    for (const text of ['A', 'B'])
      await say([user('go'), ...said, resultOf(said[0]!)], assistant(text));
    expect(await episodes()).toMatchObject({ [episode]: { calls: 3, excluded: 'branched' } });
  });

  it('keeps a turn in which a broken or a refused call was made again', async () => {
    const { say, episodes } = await chats(true);
    const { episode, said } = await say([user('go')], calling('c'));
    for (const answer of [[], calling('d', 'raed'), assistant('A')]) {
      await say([user('go'), ...said, resultOf(said[0]!)], answer);
    }
    expect(await episodes()).toEqual({ [episode]: { calls: 3, answered: false, tools: [2, 1] } });
  });

  it("does not take a tool's output in the user's role for a follow-up", async () => {
    const { say, episodes } = await chats(true);
    const messages = [user('go'), assistant('<run/>'), user('[run] Result:\nwrong, broken')];
    const { episode } = await say(messages.slice(0, 1), messages[1]!);
    await say(messages, assistant('Fixed.'));
    expect(await episodes()).toEqual({ [episode]: { calls: 2, answered: false } });
  });

  it("sends a follow-up to the client's own episode, and derives nothing when told", async () => {
    for (const derives of [true, false]) {
      const derive = { follow_ups: derives, tool_calls: derives };
      const { say, episodes } = await chats(true, { derive });
      await say([user('go')], calling('c'), {}, { 'x-onpolicy-episode': 'one' });
      await say(
        [user('go'), calling('c'), user('no')],
        assistant('A'),
        {},
        { 'x-onpolicy-episode': 'two' },
      );
      expect((await episodes()).one).toEqual(derives ? { ...ANSWERED, tools: [1, 0] } : UNANSWERED);
    }
  });
});
