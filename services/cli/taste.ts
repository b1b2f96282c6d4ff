import { Command } from 'commander';
import type { Client } from '../../libs/client/client.js';
import { InputError } from '../../libs/errors/errors.js';
import { quote } from '../../libs/errors/spelling.js';
import { IS_CONFIDENTIAL } from '../../libs/privacy/reasons.js';
import { configuredOf } from '../../libs/scopes/names.js';
import { preference } from '../../libs/taste/judgements.js';
import { idOf, type EpisodeId } from '../../libs/taste/labels.js';
import { MOST_PAIRS, type Pair } from '../../libs/taste/pairs.js';
import type { Learned, TasteReport } from '../../libs/taste/report.js';
import { percent } from '../../libs/text/numbers.js';
import { literal } from '../../libs/warehouse/literal.js';
import { integer, visiting } from './options.js';
import { print, printJson, printTable } from './terminal.js';
import { visit, type Target } from './visit.js';

type Options = Target & { json?: boolean };
type Selection = Options & { policy?: string; scope?: string; limit?: number };
type Judging = Options & { user?: string; conversation?: string; otherConversation?: string };

const PROMPT_LINES = 6;

function show({ policy, scope, json, ...target }: Selection): Promise<void> {
  return visit(target, 'read', async ({ client }) => {
    const policies = await client.taste({ policy, scope });
    if (json) printJson({ policies });
    else if (policies.length > 0) policies.forEach(showReport);
    else print(`No taste is learned. Set policies.${policy ?? 'NAME'}.taste to turn it on.`);
  });
}

function showReport(report: TasteReport, index: number): void {
  const { policy, version, fitted_at, in_reward, total, scopes } = report;
  if (index > 0) print();
  if (version === null) {
    print(`${policy} has no reward model yet: it waits for taste.min_new_labels.`);
    return;
  }
  print(
    `${policy}: ${version}, of ${fitted_at!}, is ${in_reward ? 'a' : 'no'} term of the reward.\n`,
  );
  const row = (name: string, learned: Learned): (string | number)[] => [
    ...[name, learned.labels, learned.pairs, learned.doubted, learned.raters],
    ...[learned.unreliable_raters, learned.held_out],
    ...[learned.auc, learned.pooled_auc].map((auc) => auc?.toFixed(3) ?? '-'),
  ];
  printTable(
    [
      'scope',
      'labels',
      'pairs',
      'doubted',
      'raters',
      'unreliable',
      'held out',
      'AUC',
      'pooled AUC',
    ],
    [...scopes.map((own) => row(own.scope, own)), ...(total ? [row('(all)', total)] : [])],
  );
}

function listPairs({ policy, scope, limit, json, ...target }: Selection): Promise<void> {
  return visit(target, 'read', async ({ client }) => {
    const pairs = await client.tastePairs({ policy, scope, limit });
    if (json) printJson({ pairs });
    else if (pairs.length === 0) print('No reward model has a question.');
    else {
      pairs.forEach(showPair);
      print('Answer with: onpolicy taste prefer BETTER_EPISODE OTHER_EPISODE --user YOU');
    }
  });
}

function showPair({ policy, scope, same_prompt, chance_of_a, a, b }: Pair): void {
  const quoting = (mark: string, text: string | null, lines = Infinity): void => {
    for (const line of (text ?? '(no text was sent)').split('\n').slice(-lines)) {
      print(`    ${mark} ${line}`);
    }
  };
  print(`${policy}, ${scope ?? 'no scope'}: the model gives the first ${percent(chance_of_a)}`);
  if (same_prompt) quoting('|', a.prompt, PROMPT_LINES);
  for (const side of [a, b]) {
    print(`  episode ${side.episode_id} of conversation ${side.conversation_id}`);
    if (!same_prompt) quoting('|', side.prompt, PROMPT_LINES);
    quoting('>', side.completion);
  }
  print();
}

type Closed = EpisodeId & { policy: string; scope: string | null; is_mute: number };

/** The one closed episode of that id, which must be fit to judge. `option` is what narrows it down. */
async function findEpisode(
  client: Client,
  id: string,
  option: string,
  within?: string,
): Promise<Closed> {
  const [found, another] = await client.rows<Closed>(
    `SELECT conversation_id, episode_id, policy, scope,
       source = 'synthetic' OR ${IS_CONFIDENTIAL} AS is_mute
     FROM episode_rewards WHERE episode_id = ${literal(id)} AND revision = 0
     ${within === undefined ? '' : `AND conversation_id = ${literal(within)}`} LIMIT 2`,
  );
  if (!found) throw new InputError(`there is no closed episode ${quote(id)}`);
  if (another) throw new InputError(`several conversations have ${quote(id)}: give ${option}`);
  if (found.is_mute)
    throw new InputError(
      `${quote(id)} is private or synthetic, or held a secret, and teaches nothing`,
    );
  return found;
}

function prefer(better: string, other: string, options: Judging): Promise<void> {
  const { user, conversation, otherConversation, json, ...target } = options;
  return visit(target, 'read', async ({ client }) => {
    const winner = await findEpisode(client, better, '--conversation', conversation);
    const loser = await findEpisode(client, other, '--other-conversation', otherConversation);
    if (idOf(winner) === idOf(loser)) throw new InputError('name two different episodes');
    const [first, second] = [winner, loser].map(({ policy }) => configuredOf(policy));
    if (winner.scope !== loser.scope || first !== second) {
      throw new InputError('the two episodes must be of one policy and one scope');
    }
    const event = preference(winner, loser, user);
    const [refusal] = (await client.send([event])).rejected;
    if (refusal) throw new InputError(refusal.error);
    if (json) printJson({ event });
    else print(`Recorded that ${better} is better than ${other}. The next fit will learn from it.`);
  });
}

const selecting = (name: string): Command =>
  visiting(name)
    .option('--policy <name>', 'only this policy')
    .option('--scope <name>', 'only this scope')
    .option('--json', 'print JSON');

export function tasteCommand(): Command {
  return new Command('taste')
    .description("show each scope's reward model, and answer its questions")
    .addCommand(
      selecting('show').description("show what each scope's model has learned").action(show),
      { isDefault: true },
    )
    .addCommand(
      selecting('pairs')
        .description('list the pairs that the models would most like a person to judge')
        .option('--limit <n>', 'how many (default: 10)', integer(1, MOST_PAIRS))
        .action(listPairs),
    )
    .addCommand(
      visiting('prefer')
        .description('say that one episode is better than another of its scope')
        .argument('<better>', "the better episode's id")
        .argument('<other>', "the other episode's id")
        .option('--user <id>', 'who says so')
        .option('--conversation <id>', "the better one's, where several have its id")
        .option('--other-conversation <id>', "the other one's")
        .option('--json', 'print JSON')
        .action(prefer),
    );
}
