import { expect } from '@jest/globals';
import type { Client } from '../libs/client/client.js';
import { assign, type Split } from '../libs/release/assignment.js';
import type { ReleaseEvent } from '../libs/release/release.js';
import { completion } from './events.js';
import { eventually } from './eventually.js';
import { TINY_CODE } from './model-fixtures.js';
import { adapterFiles, outsideTrainer } from './outside-trainer.js';

const USERS = 400;

export const DRILL_SETTINGS = {
  model: { source: TINY_CODE },
  policies: {
    tab: {
      ...{ trainer: 'external' as const, window: '1h', batch: { min_episodes: 50 } },
      canary: { ramp: [0.3, 0.5], holdback: 0.2, stage_time: '1ms' },
    },
  },
};

/** What the users make of each checkpoint. The first helps, the second harms, and the third stalls. */
const BEHAVIOUR: Record<string, [outcome: string, fields: object]> = {
  base: ['rejected', {}],
  'tab-0001': ['accepted', {}],
  'tab-0002': ['rejected', {}],
  'tab-0003': ['accepted', { completion_text: 'Are you sure?' }],
};

export const DRILL_OUTCOME = [
  ...['batch_sealed', 'checkpoint_published tab-0001', 'gate pass'],
  ...['canary_started tab-0001', 'canary pass', 'canary_started tab-0001', 'canary pass'],
  'checkpoint_promoted tab-0001',
  ...['batch_sealed', 'checkpoint_published tab-0002', 'gate pass'],
  ...['canary_started tab-0002', 'canary fail', 'checkpoint_rolled_back tab-0002'],
  ...['batch_sealed', 'checkpoint_published tab-0003', 'gate pass'],
  ...['canary_started tab-0003', 'monitors fail', 'checkpoint_rolled_back tab-0003'],
  'training_halted tab-0003',
];

export const outcomeOf = (events: ReleaseEvent[]) =>
  events.flatMap((event) => {
    if (event.type !== 'checkpoint_evaluated') {
      return 'checkpoint' in event ? `${event.type} ${event.checkpoint}` : event.type;
    }
    const isPartOfGate = ['kl', 'probe', 'off_policy'].includes(event.check);
    return isPartOfGate ? [] : `${event.check} ${event.verdict}`;
  });

/**
 * Three candidates go through a pipeline, with the test as their trainer and as a product that has
 * a router of its own. `onStep` follows each thing that it sends, and each sight of a new event.
 */
export function releaseDrill(client: Client, onStep = () => Promise.resolve()) {
  const trainer = outsideTrainer(client.url, 'tab');
  let [rounds, seen] = [0, 0];

  const awaited = <T extends ReleaseEvent['type']>(type: T, nth: number) =>
    eventually(async () => {
      const events = await trainer.events();
      if (events.length > seen) await onStep();
      seen = events.length;
      const event = events.filter((one) => one.type === type)[nth - 1];
      expect([event, outcomeOf(events)]).toEqual([expect.anything(), expect.anything()]);
      return event as Extract<ReleaseEvent, { type: T }>;
    });

  const drill = {
    events: () => trainer.events(),
    awaited,
    async work() {
      const split = (await (await fetch(`${trainer.route}/split`)).json()) as Split;
      const round = rounds++;
      const events = Array.from({ length: USERS }, (_, user) => {
        const user_id = `user-${user}`;
        const { model, url, ...assigned } = assign(split, { user_id }) as never as Record<
          string,
          string
        >;
        const [outcome, fields] = BEHAVIOUR[assigned.checkpoint!]!;
        return completion(`${round}-${user}`, outcome, { user_id, ...assigned, ...fields });
      });
      expect(await client.send(events.flat())).toMatchObject({ rejected: [] });
      await onStep();
    },
    async train(nth: number) {
      const batch = await awaited('batch_sealed', nth);
      const [status] = await trainer.answer(
        await trainer.prepare(batch, await adapterFiles(`${nth}`)),
      );
      expect(status).toBe(200);
      await onStep();
    },
    async stage(nth: number) {
      await awaited('canary_started', nth);
      await drill.work();
    },
    async run() {
      await drill.work();
      await drill.train(1);
      await drill.stage(1);
      await drill.stage(2);
      await drill.train(2);
      await drill.stage(3);
      await drill.train(3);
      await drill.stage(4);
      await awaited('training_halted', 1);
    },
  };
  return drill;
}
