import type { Command } from 'commander';
import type { Rescored } from '../../libs/history/comparison.js';
import { movesOf } from '../../libs/history/wording.js';
import { signed } from '../../libs/text/numbers.js';
import { subjectsOf, targetOf, tryingDefinitions, type DefinitionOptions } from './definitions.js';
import { integer, moment } from './options.js';
import { print, printJson, printTable } from './terminal.js';
import { visit } from './visit.js';

interface RescoreOptions extends DefinitionOptions {
  since?: number;
  until?: number;
  limit?: number;
  apply?: boolean;
}

function run(options: RescoreOptions): Promise<void> {
  const { since, until, limit, apply } = options;
  const subjects = subjectsOf(options);
  return visit(targetOf(options), 'read', async ({ client, running }) => {
    if (running) await client.settle();
    const policies: Rescored[] = [];
    for (const subject of subjects) {
      policies.push(...(await client.rescore({ ...subject, since, until, limit, apply })));
    }
    const found = policies.filter(({ episodes, incomplete }) => episodes + incomplete > 0);
    const names = policies.map(({ policy }) => policy).join(' or ');
    if (options.json) printJson({ policies });
    else if (found.length > 0) found.forEach(show);
    else print(`There are no closed episodes of ${names} to rescore.`);
  });
}

function show(result: Rescored, index: number): void {
  const { policy, reward_version, episodes, changed, changes, checkpoints, revisions } = result;
  if (index > 0) print();
  print(
    `${policy} under ${reward_version}: ${changed} of ${episodes} rewards change, ` +
      `${result.changed_without_late_events} of them with no late event. ` +
      `Episodes with late events: ${result.with_late_events}.`,
  );
  if (result.taste_version) print(`The reward model ${result.taste_version} scored them anew.`);
  if (result.exclusions_changed > 0) {
    print(`Episodes whose exclusion from training changes: ${result.exclusions_changed}.`);
  }
  if (result.incomplete > 0) {
    print(`${result.incomplete} more were left alone: the warehouse lacks some of their events.`);
  }
  if (changes.length > 0) {
    print(changes.length < changed ? `\nThe ${changes.length} largest changes:` : '');
    printTable(
      ['conversation', 'episode', 'before', 'after', 'late events', 'what moved'],
      changes.map((change) => {
        const { conversation_id, episode_id, before, after, late_events } = change;
        return [
          conversation_id,
          episode_id,
          signed(before),
          signed(after),
          late_events,
          movesOf(change),
        ];
      }),
    );
  }
  if (checkpoints.length > 0) {
    print();
    printTable(
      ['checkpoint', 'episodes', 'mean before', 'mean after', 'rank'],
      checkpoints.map(({ checkpoint, episodes: count, before, after, rank_before, rank_after }) => [
        ...[checkpoint, count, signed(before), signed(after)],
        rank_before === rank_after ? String(rank_after) : `${rank_after} (was ${rank_before})`,
      ]),
    );
  }
  print();
  if (revisions === 0) print('There is nothing to revise.');
  else if (result.applied) print(`Revisions added: ${revisions}.`);
  else print(`Nothing was altered. Revisions that --apply would add: ${revisions}.`);
}

export function rescoreCommand(): Command {
  return tryingDefinitions('rescore')
    .description('price past episodes again, late signals included, and show what changes')
    .option('--since <time>', 'only episodes that arrived from this time, or this long ago', moment)
    .option('--until <time>', 'only episodes that arrived before it', moment)
    .option('--limit <n>', 'how many changed episodes to list (default: 10)', integer(0, 100_000))
    .option('--apply', 'add a revision to each episode that differs')
    .action(run);
}
