import { type Command } from 'commander';
import type { Client } from '../../libs/client/client.js';
import { keyOf } from '../../libs/episodes/episode.js';
import { InputError } from '../../libs/errors/errors.js';
import { asId } from '../../libs/events/conform.js';
import { findFiles, type Found } from '../../libs/importers/files.js';
import { KNOWN_FORMATS } from '../../libs/importers/formats.js';
import { Import } from '../../libs/importers/import.js';
import type { Report } from '../../libs/importers/problem.js';
import { Git } from '../../libs/importers/repository/git.js';
import { earlierChecks, latestArrival, summarise } from '../../libs/importers/summary.js';
import { printOutcome, type Outcome } from './import-outcome.js';
import { visiting } from './options.js';
import { note, printJson, ProgressBar } from './terminal.js';
import { visit, type Target } from './visit.js';

type Options = Target & { repo?: string; json?: boolean };

const MAX_SKIPPED_SHOWN = 10;

async function importPaths(paths: string[], options: Options): Promise<void> {
  // A mistyped path is refused before a data folder is made for it.
  const git = options.repo === undefined ? undefined : await Git.open(options.repo);
  const found = await findFiles(paths);
  noteSkipped(found);
  if (found.files.length + found.empty === 0) {
    throw new InputError(
      `Nothing to import in ${paths.join(', ')}. The formats are ${KNOWN_FORMATS}.`,
    );
  }

  await visit(options, 'write', async ({ client, where }) => {
    const outcome = await importInto(client, found, git);
    if (options.json) printJson(outcome);
    else printOutcome(outcome, where);
    if (outcome.problems > 0 && outcome.events === 0) process.exitCode = 1;
  });
}

async function importInto(client: Client, found: Found, git: Git | undefined): Promise<Outcome> {
  const progress = new ProgressBar();
  let [events, problems] = [0, 0];
  const report: Report = ({ file, line, message }) => {
    problems++;
    progress.clear();
    note(`${file}${line === null ? '' : `:${line}`}: ${message}`);
  };

  try {
    await client.settle();
    const since = await latestArrival(client);
    const reading = new Import(found.files, {
      report,
      onProgress: (share) => progress.show('importing', share),
      policies: new Map((await client.status()).policies.map((policy) => [policy.name, policy])),
      git,
      earlierChecks: git && (await earlierChecks(client)),
    });
    const covered = new Set<string>();
    for await (const batch of reading.batches()) {
      const { accepted, rejected } = await client.send(batch.map(({ event }) => event));
      events += accepted;
      for (const { index, error } of rejected) report({ ...batch[index]!, message: error });
      for (const { event } of batch) {
        if (event.episode_id) covered.add(keyOf(asId(event.conversation_id)!, event.episode_id));
      }
    }
    progress.show('scoring', 1);
    await client.settle();

    const files: Record<string, number> = found.empty > 0 ? { empty: found.empty } : {};
    for (const { format } of found.files) files[format.name] = (files[format.name] ?? 0) + 1;
    const { all: changes, measured } = reading.changes;
    return {
      ...{ files, skipped_files: found.skipped.length, events, problems },
      ...{ changes, changes_in_repo: git ? measured : null },
      ...(await summarise(client, covered, since)),
    };
  } finally {
    progress.clear();
  }
}

function noteSkipped({ skipped }: Found): void {
  const more = skipped.length - MAX_SKIPPED_SHOWN;
  for (const { path, reason } of skipped.slice(0, MAX_SKIPPED_SHOWN))
    note(`Skipped ${path}: ${reason}`);
  if (more > 0) note(`Skipped ${more} more`);
}

export function importCommand(): Command {
  return visiting('import')
    .description('import transcripts (Claude Code, aider, Codex CLI), events and OTLP files')
    .argument('<path...>', 'files, and folders to search')
    .option('--repo <dir>', 'a git repository in which to measure how much of each edit was kept')
    .option('--json', 'print the result as JSON')
    .action(importPaths);
}
