import type { Command } from 'commander';
import type { Explanation } from '../../libs/history/explain.js';
import { describeFate } from '../../libs/history/fate.js';
import { gistOf } from '../../libs/history/wording.js';
import { TASTE } from '../../libs/taste/names.js';
import { rounded, signed } from '../../libs/text/numbers.js';
import { visiting } from './options.js';
import { print, printJson, printTable } from './terminal.js';
import { visit, type Target } from './visit.js';

type ExplainOptions = Target & { conversation?: string; json?: boolean };

function run(episode: string, options: ExplainOptions): Promise<void> {
  return visit(options, 'read', async ({ client, running }) => {
    if (running) await client.settle();
    const explanation = await client.explain(episode, options.conversation);
    // A folder that is opened for one command does not know how it was last trained.
    if (!running) explanation.fate = describeFate(explanation, explanation.batch, undefined);
    if (options.json) printJson(explanation);
    else show(explanation);
  });
}

function show(episode: Explanation): void {
  const { episode_id, conversation_id, policy, checkpoint, timeline, batch } = episode;
  print(`Episode ${episode_id} of the conversation ${conversation_id}`);
  print(`Policy ${policy}, served by ${checkpoint}, ${episode.status}\n`);
  printTable(
    ['at', 'event', 'id', 'what'],
    timeline.map((moment) => {
      const { at, type, id, placement } = moment;
      return [at, placement === 'counted' ? type : `${type} (${placement})`, id, gistOf(moment)];
    }),
  );
  if (episode.reward !== null) showReward(episode, episode.reward);
  // A gateway from before hints sends none.
  for (const { inference_id, sources, text } of (episode as Partial<Explanation>).hints ?? []) {
    print(
      `\nThe step ${inference_id} ${batch ? 'has' : 'is due'} a hint, from ${sources.join(' and ')}:`,
    );
    for (const line of text.split('\n')) print(`  ${line}`);
  }
  print(`\n${episode.fate}`);
  for (const { at, type, reason } of batch?.checkpoint_events ?? []) {
    print(`  ${at}  ${type}${reason && `: ${reason}`}`);
  }
}

function showReward(episode: Explanation, reward: number): void {
  const { closed_at, close_reason, terms, step_rewards, revisions, timeline } = episode;
  print(`\nClosed at ${closed_at}, by ${close_reason}.\n`);
  printTable(
    ['term', 'weight', 'value', 'earned'],
    [
      ...terms.map(({ term, weight, value, observed, earned }) => [
        term,
        weight === null ? '' : rounded(weight),
        value === null ? '' : `${rounded(value)}${observed ? '' : ' (not observed)'}`,
        signed(earned),
      ]),
      ['reward', '', '', signed(reward)],
    ],
  );
  print();
  const paid = new Set(terms.map(({ term }) => term));
  const ignored = timeline.flatMap(({ type, name }) => {
    if (type === 'feedback')
      return paid.has(name === TASTE ? 'taste' : `feedback.${name}`) ? [] : `the feedback ${name}`;
    return type === 'suggestion' && !paid.has('accepted') && !paid.has('rejected')
      ? 'suggestions'
      : [];
  });
  for (const signal of new Set(ignored)) {
    print(`The definition of the policy ${episode.policy} has no term for ${signal}.`);
  }
  for (const [step, earned] of Object.entries(step_rewards)) {
    print(`The step ${step} is also credited with ${signed(earned)}.`);
  }
  for (const { revision, reward: given, reward_version, in_batch } of revisions) {
    const use = in_batch ? ' This is the one in its batch.' : '';
    print(`Revision ${revision}: ${signed(given)}, under the definition ${reward_version}.${use}`);
  }
  if (timeline.some(({ placement }) => placement === 'late')) {
    print(
      'A late event counts only in revisions added after it came, by `onpolicy rescore --apply`.',
    );
  }
}

export function explainCommand(): Command {
  return visiting('explain')
    .description("show an episode's timeline, each term of its reward, and what it trained")
    .argument('<episode>', 'its episode_id')
    .option('--conversation <id>', 'its conversation, where several have such an episode')
    .option('--json', 'print JSON')
    .action(run);
}
