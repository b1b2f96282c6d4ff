// Simulated users: what each does with the assistant's turn, and what they say next.
import { seededRandom, type Random } from '../../libs/model/random.js';
import { pick } from '../chance.js';
import { insert, type Act, type Insertion } from './editor.js';
import type { Task } from './tasks.js';

/** Each trait is a probability. */
export interface User {
  readonly id: string;
  /** Of noticing that an edit is wrong. */
  readonly care: number;
  /** Of calmly answering a question that the request had answered. */
  readonly patience: number;
  /** Of writing again after a turn that asked nothing. */
  readonly talk: number;
}

export interface Reaction {
  /** The file as the edit left it, and as the user then did. Absent if there was no edit. */
  readonly edit?: { after: string; current: string };
  readonly words?: string;
}

const USERS = 2000;

/** How often a right edit is undone all the same. */
const SECOND_THOUGHTS = 0.03;

const WORDS = {
  content: [
    'Thanks, that works.',
    'Looks good. Next I want to tidy up the tests.',
    'Great, now let us do the same in the other module.',
    'Perfect.',
    'OK. Can you also write a short comment for this function?',
    'Good, I will commit that.',
  ],
  secondThoughts: [
    'On second thought, the caller should take care of this.',
    'I have decided to do this another way. Let us look at the tests next.',
  ],
  wrongLine: [
    'That is not what I asked for.',
    'No, that line is wrong. I undid it.',
    'This is incorrect, please read my request again.',
    'The tests fail after your change.',
    'Hm, not quite. I took it out again.',
  ],
  wrongPlace: [
    'You put it in the wrong place.',
    'That does not work there, so I reverted it.',
    'Why is it on that line? It has to go somewhere else.',
  ],
  noChange: [
    'Nothing changed in the file.',
    'You did not make the edit.',
    'That did not work, try again.',
    'I am still waiting for the change.',
  ],
  calm: ['Yes, go ahead.', 'Just as in my message, please.', 'Yes, in this function.'],
  annoyed: [
    'I already told you. Just make the change.',
    'Stop asking and do it.',
    'You did not do anything. It is all in my request.',
  ],
};

/** Users differ in temper, and in how much they work: the busiest tenth give a third of the tasks. */
export function drawUser(random: Random): User {
  const id = `simulated-${1 + Math.floor(USERS * random() ** 2)}`;
  const trait = seededRandom(id);
  return { id, care: 0.85 + 0.15 * trait(), patience: trait(), talk: 0.6 + 0.4 * trait() };
}

export function react(user: User, task: Task, act: Act, random: Random): Reaction {
  const maybe = (words: string[]): string | undefined =>
    random() < user.talk ? pick(words, random) : undefined;

  if (act.type === 'question') {
    if (task.unsaid) return { words: `Use ${task.unsaid}, please.` };
    return { words: pick(random() < user.patience ? WORDS.calm : WORDS.annoyed, random) };
  }
  if (act.type !== 'edit') return { words: maybe(WORDS.noChange) };

  const after = insert(task.file, act);
  const reverted = { after, current: task.file };
  const fault = faultOf(task, act);
  if (fault && random() < user.care) return { edit: reverted, words: maybe(WORDS[fault]) };
  if (random() < SECOND_THOUGHTS) return { edit: reverted, words: maybe(WORDS.secondThoughts) };
  return { edit: { after, current: after }, words: maybe(WORDS.content) };
}

/** A user wants the very line that they had in mind, but for its spacing. */
export function faultOf(task: Task, edit: Insertion): 'wrongLine' | 'wrongPlace' | undefined {
  const tokensOf = (code: string): string | undefined => code.match(/\w+|\S/g)?.join(' ');
  if (tokensOf(edit.text) !== tokensOf(task.line)) return 'wrongLine';
  return task.places.includes(edit.after) ? undefined : 'wrongPlace';
}
