// Small editing tasks: each asks for one more line in a short function.
import { shuffled, type Random } from '../../libs/model/random.js';
import { draw } from '../../libs/release/assignment.js';
import { between, pick } from '../chance.js';

export interface Task {
  readonly kind: Kind;
  readonly path: string;
  readonly file: string;
  /** The file's parameters, then its constants. */
  readonly names: readonly string[];
  /** The name that the request is about. */
  readonly subject: string;
  readonly request: string;
  /** The line that the user has in mind. */
  readonly line: string;
  /** The numbers of the lines that it may follow. */
  readonly places: readonly number[];
  /** What the user knows and left out of the request. Without it, any edit is a guess. */
  readonly unsaid?: string;
}

/** `unseen` tasks pair a kind with a subject as no `training` task does. */
export type Pool = 'training' | 'unseen';

const UNSEEN_SHARE = 1 / 6;

const words = (text: string): string[] => text.trim().split(/\s+/);
const FUNCTIONS = words('plan quote resize settle schedule reserve render upload refund measure');
const HELPERS = words('add scale blend clamp divide round');
const NAMES = words(`
  age amount balance budget count delay depth distance duration fee height index length level margin
  offset price rate score size speed step stock tax timeout total volume wait weight width`);
const LIMITS = words('daily monthly soft hard trial');

interface Subject {
  /** The function's. */
  readonly owner: string;
  readonly name: string;
  readonly ordinal: string;
}

interface Recipe {
  /** How often it is asked for, against the other kinds. */
  readonly weight: number;
  readonly about: 'parameter' | 'constant';
  write(subject: Subject, random: Random): Pick<Task, 'request' | 'line' | 'unsaid'>;
}

const RECIPES = {
  /** The line's one variable part is in the request. */
  guard: {
    weight: 3,
    about: 'parameter',
    write: ({ name }, random) => ({
      request: pick([`Reject a negative ${name}.`, `Throw if ${name} is below zero.`], random),
      line: `if (${name} < 0) throw new RangeError('the ${name} must not be negative');`,
    }),
  },
  /** The place depends on the file. */
  assert: {
    weight: 3,
    about: 'constant',
    write: ({ name }, random) => ({
      request: pick([`Assert that ${name} is finite.`, `Make sure ${name} is a number.`], random),
      line: `assert(Number.isFinite(${name}), 'the ${name} must be a finite number');`,
    }),
  },
  /** The name has to be looked up in the file. */
  require: {
    weight: 3,
    about: 'parameter',
    write: ({ name, ordinal }, random) => ({
      request: pick(
        [`Require the ${ordinal} parameter.`, `Throw if the ${ordinal} argument is missing.`],
        random,
      ),
      line: `if (${name} === undefined) throw new TypeError('the ${name} is required');`,
    }),
  },
  /** The users all log with `logger.debug`, and never say so. Only their reactions show it. */
  log: {
    weight: 3,
    about: 'constant',
    write: ({ name, owner }, random) => ({
      request: pick([`Log ${name} once it is known.`, `Add a log line for ${name}.`], random),
      line: `logger.debug('in ${owner} the ${name} was worked out as', ${name});`,
    }),
  },
  /** Hard: it takes arithmetic. */
  deadline: {
    weight: 2,
    about: 'parameter',
    write: ({ name }, random) => {
      const [hours, minutes] = [between(2, 23, random), between(2, 59, random)];
      const seconds = 3600 * hours + 60 * minutes;
      return {
        request: `Reject ${name} over ${hours} hours ${minutes} minutes, in seconds.`,
        line: `if (${name} > ${seconds}) throw new RangeError('the ${name} is too long');`,
      };
    },
  },
  /** Hard: the request does not say which limit. */
  limit: {
    weight: 2,
    about: 'constant',
    write: ({ name }, random) => {
      const unsaid = `limits.${pick(LIMITS, random)}`;
      return {
        request: pick([`Hold ${name} to our limit.`, `Check ${name} against the limit.`], random),
        line: `if (${name} > ${unsaid}) throw new RangeError('the ${name} is over the limit');`,
        unsaid,
      };
    },
  },
} satisfies Record<string, Recipe>;

export type Kind = keyof typeof RECIPES;

const KINDS = Object.entries(RECIPES).flatMap(([kind, { weight }]) =>
  Array<Kind>(weight).fill(kind as Kind),
);

export function drawTask(pool: Pool, random: Random): Task {
  const kind = pick(KINDS, random);
  const recipe: Recipe = RECIPES[kind];
  const subject = pick(SUBJECTS[pool].get(kind)!, random);
  const others = NAMES.filter((name) => name !== subject);
  const names = shuffled(others, random).slice(0, between(2, 3, random));
  const isParameter = recipe.about === 'parameter';
  const at = isParameter ? between(0, 1, random) : between(2, names.length, random);
  names.splice(at, 0, subject);

  const owner = pick(FUNCTIONS, random);
  // A parameter is checked before its first use. The constant `names[n]` is declared on line n.
  const places = isParameter ? [1] : [...names.keys()].slice(at);
  return {
    kind,
    path: `${owner}.js`,
    file: writeFile(owner, names, random),
    names,
    subject,
    places,
    ...recipe.write({ owner, name: subject, ordinal: at === 0 ? 'first' : 'second' }, random),
  };
}

/** Each kind keeps its own sixth of the names for unseen tasks. */
const SUBJECTS = { training: new Map<Kind, string[]>(), unseen: new Map<Kind, string[]>() };
for (const kind of new Set(KINDS)) {
  const names = NAMES.toSorted((a, b) => draw(kind, a) - draw(kind, b));
  SUBJECTS.unseen.set(kind, names.splice(0, Math.round(UNSEEN_SHARE * NAMES.length)));
  SUBJECTS.training.set(kind, names);
}

function writeFile(owner: string, names: readonly string[], random: Random): string {
  const constants = names
    .slice(2)
    .map(
      (name, at) => `  const ${name} = ${pick(HELPERS, random)}(${names[at]}, ${names[at + 1]});`,
    );
  const opening = `function ${owner}(${names[0]}, ${names[1]}) {`;
  return [opening, ...constants, `  return ${names.at(-1)};`, '}', ''].join('\n');
}
