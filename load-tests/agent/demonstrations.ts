// Prints the examples that models/tiny-agent is made from, one JSON object a line. They are of a
// mediocre assistant, which errs at random whatever the task, and knows only what it is told.
import { seededRandom, type Random } from '../../libs/model/random.js';
import { pick } from '../chance.js';
import { chatOf, TOOL, type Insertion } from './editor.js';
import { drawTask, type Task } from './tasks.js';

const SHARES = { question: 0.12, slip: 0.35, broken: 0.06 };

/** It does not know which of these the users prefer. */
const LOGGERS = ['console.log', 'logger.info', 'logger.debug'];

const SLIPS: ((edit: Insertion, task: Task, random: Random) => Insertion)[] = [
  ({ text }, { places }) => ({ after: places[0]! - 1, text }),
  ({ after, text }, { names, subject }, random) => {
    const others = names.filter((name) => name !== subject);
    return { after, text: text.replaceAll(subject, pick(others, random)) };
  },
];

const BREAKS: ((call: string) => string)[] = [
  (call) => call.replace(TOOL.function.name, 'write'),
  (call) => call.slice(0, -1),
];

function demonstrate(task: Task, random: Random): string {
  if (random() < SHARES.question) {
    return `Before I change anything, can you tell me more about what should happen to the ${task.subject}?`;
  }
  // Nobody sees how a user then reacts, so a limit that went unsaid is a guess to the model.
  let edit = {
    after: task.places[0]!,
    text: task.line.replace('logger.debug', pick(LOGGERS, random)),
  };
  if (random() < SHARES.slip) edit = pick(SLIPS, random)(edit, task, random);
  const call = JSON.stringify({ name: TOOL.function.name, arguments: edit });
  return `<tool_call>${random() < SHARES.broken ? pick(BREAKS, random)(call) : call}</tool_call>`;
}

const [count, seed] = process.argv.slice(2).map(Number);
const random = seededRandom('demonstrations', seed!);
for (let made = 0; made < count!; made++) {
  const task = drawTask('training', random);
  process.stdout.write(
    `${JSON.stringify({ ...chatOf(task), reply: demonstrate(task, random) })}\n`,
  );
}
