// Model-written requests, each with three tools of which one does the job.
import { shuffled, type Random } from '../../libs/model/random.js';

export const SPLITS = ['training', 'tuning', 'test'] as const;
export type Split = (typeof SPLITS)[number];

type BySplit = readonly [training: string, tuning: string, test: string];

/** No two splits share a tool's name, a verb or a file, so a name that is learnt by heart is no help. */
const JOBS: readonly { tools: BySplit; verbs: BySplit }[] = [
  { tools: ['cat view peek', 'less reader', 'show load'], verbs: ['Open', 'Display', 'Read'] },
  { tools: ['grep locate scan', 'seek query', 'lookup find'], verbs: ['Search', 'Comb', 'Sift'] },
  {
    tools: ['rm trash erase', 'drop purge', 'unlink wipe'],
    verbs: ['Delete', 'Discard', 'Remove'],
  },
  { tools: ['bash exec shell', 'spawn sh', 'launch invoke'], verbs: ['Run', 'Start', 'Execute'] },
  {
    tools: ['curl fetch wget', 'pull grab', 'http get'],
    verbs: ['Download', 'Retrieve', 'Obtain'],
  },
  {
    tools: ['mv relabel move', 'shift retitle', 'place alias'],
    verbs: ['Rename', 'Relocate', 'Transfer'],
  },
  { tools: ['patch sed revise', 'amend vim', 'write update'], verbs: ['Edit', 'Change', 'Modify'] },
  {
    tools: ['zip tar pack', 'shrink gzip', 'bundle squash'],
    verbs: ['Compress', 'Deflate', 'Archive'],
  },
];

const FILES: BySplit = [
  'main.py app.js notes.txt build.sh data.csv index.html',
  'setup.py server.js todo.md users.json',
  'utils.py client.js report.txt deploy.sh',
];

export interface Request {
  text: string;
  tools: string[];
  /** The tool that does the job. No reward or hint depends on it. */
  right: string;
}

export function drawRequest(split: Split, random: Random): Request {
  const oneOf = (words: BySplit): string =>
    shuffled(words[SPLITS.indexOf(split)]!.split(' '), random)[0]!;
  const jobs = shuffled(JOBS, random).slice(0, 3);
  const tools = jobs.map((job) => oneOf(job.tools));
  const text = `${oneOf(jobs[0]!.verbs)} ${oneOf(FILES)}`;
  return { text, tools: shuffled(tools, random), right: tools[0]! };
}
