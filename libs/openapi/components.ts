import { isReleaseEvent, schemaNamed, schemas } from '../records/schemas.js';
import { ARMS } from '../release/assignment.js';
import { SERVED } from '../streams/served.js';
import { componentName, recordShape, structure, unionShape } from './avro.js';
import { arrayOf, described, integer, mapOf, named, nullable, number, object } from './shapes.js';
import { oneOf, string, type Shape } from './shapes.js';

const on = (name: string): typeof schemas => schemas.filter(({ topic }) => topic === name);

const inference = schemaNamed('inference');
const served = inference.fields.filter(({ name }) => ['id', ...SERVED].includes(name));

const assigned = {
  checkpoint: string,
  model: described("The checkpoint's name on the model server.", nullable(string)),
  'url?': described("A proposed model's server, to ask in place of the pipeline's own.", string),
  arm: oneOf(...ARMS),
  rollout_id: described('Null while there is no canary.', nullable(string)),
};

const split = {
  policy: string,
  unit: described('Whose id draws the lot.', oneOf('user', 'conversation')),
  arms: described(
    "A user is in the first arm whose share is above the user's lot under its salt.",
    arrayOf(object({ ...assigned, salt: string, share: number })),
  ),
};

const releaseEvents = schemas.filter(isReleaseEvent);

/** The shapes that have a name. Those of events and records come from `schemas/`. */
export const COMPONENTS: Record<string, Shape> = {
  Event: unionShape(on('usage')),
  CheckpointEvent: unionShape(releaseEvents),
  ...Object.fromEntries(
    [...on('usage'), ...on('rewards'), ...releaseEvents].map((schema) => [
      componentName(schema),
      recordShape(schema, schema.topic === 'usage' ? 'sent' : 'given'),
    ]),
  ),
  ServedInference: structure(
    { ...inference, doc: 'What a trainer needs of one inference.', fields: served },
    'given',
  ),
  RewardWithTokens: {
    allOf: [
      named('Reward'),
      object({ 'inferences?': nullable(arrayOf(named('ServedInference'))) }),
    ],
  },
  Receipt: object({
    accepted: described('How many events are now durable.', integer),
    rejected: arrayOf(object({ index: integer, id: nullable(string), error: string })),
  }),
  Assignment: object({
    policy: string,
    ...assigned,
    arm: described(
      'Null when the policy assigns by conversation, and none was given.',
      nullable(assigned.arm),
    ),
  }),
  Split: object({
    ...split,
    'scopes?': described(
      "With `scope_adapters`: by its name, the split of each scope's own policy, which replaces this.",
      mapOf(object(split)),
    ),
    'scope?': described(
      'Of the key that asked. Every caller is in it, and a conversation draws by its id as stored.',
      string,
    ),
  }),
  Error: object({ error: object({ message: string, 'type?': string }) }),
};
