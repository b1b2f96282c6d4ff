import type { ModelSummary, Share, Summary } from '../../libs/importers/summary.js';
import { sum } from '../../libs/stats/sum.js';
import { counted } from '../../libs/text/numbers.js';
import { print, printTable } from './terminal.js';

/** What `onpolicy import --json` prints. */
export interface Outcome extends Summary {
  /** How many there were of each format. */
  files: Record<string, number>;
  skipped_files: number;
  events: number;
  problems: number;
  /** A turn's edits to one file are one change. */
  changes: number;
  /** Null without `--repo`. */
  changes_in_repo: number | null;
}

export function printOutcome(outcome: Outcome, where: string): void {
  const { files, events, episodes, new_episodes, problems, late_signals, models } = outcome;
  const formats = Object.entries(files).map(([name, count]) => `${count} ${name}`);
  print(
    `Read ${counted(episodes, 'episode')} (${counted(events, 'event')}) from ` +
      `${counted(sum(Object.values(files)), 'file')}: ${formats.join(', ')}.`,
  );
  if (episodes > 0) print(`New to ${where}: ${counted(new_episodes, 'episode')}.`);
  if (problems > 0) print(`Not all was imported: ${counted(problems, 'problem')}, reported above.`);
  if (late_signals > 0) {
    const signals = counted(late_signals, 'signal');
    print(
      `Late for episodes that had closed: ${signals}. \`onpolicy rescore --apply\` takes them in.`,
    );
  }
  if (models.length === 0) return;
  print();
  printModels(models);
  print();
  print('Edits kept and dissatisfied are means over the episodes in which they were observed.');
  const { changes, changes_in_repo } = outcome;
  if (changes_in_repo !== null) {
    print(
      `The repository could judge ${changes_in_repo} of ${counted(changes, 'change')} to a file.`,
    );
  }
  if (changes === 0) return;
  if (changes_in_repo === null)
    print('Give --repo to measure edits against what a repository holds now.');
  if (changes_in_repo === 0) print('Is it the repository that these transcripts worked in?');
}

function printModels(models: ModelSummary[]): void {
  const hasSuggestions = models.some(({ accepted }) => accepted.of > 0);
  const header = ['model', 'episodes', 'edits', 'edits kept', 'dissatisfied', 'invalid calls'];
  printTable(
    hasSuggestions ? [...header, 'accepted'] : header,
    models.map(({ model, episodes, edits, edits_kept, dissatisfied, invalid_calls, accepted }) => [
      ...[model, episodes, edits],
      ...[edits_kept, dissatisfied, invalid_calls, ...(hasSuggestions ? [accepted] : [])].map(
        shown,
      ),
    ]),
  );
}

function shown({ share, of }: Share): string {
  return share === null ? '     -' : `${(100 * share).toFixed(1).padStart(5)}% of ${of}`;
}
