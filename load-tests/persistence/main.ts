// node dist/load-tests/persistence/main.js REPOSITORY
// Compares edit persistence with `git blame`, on the repository's own commits.
import { describeError } from '../../libs/errors/errors.js';
import { printTable } from '../../services/cli/terminal.js';
import { compareWithBlame } from './agreement.js';

try {
  const [folder] = process.argv.slice(2);
  if (!folder) throw new Error('Give the path of a git repository with no uncommitted changes.');
  printTable(
    ['measure', 'commits', 'overall', 'mean of commits', 'mean distance', 'size'],
    (await compareWithBlame(folder)).map(({ measure, commits, overall, mean, distance, size }) => [
      ...[measure, commits],
      ...[overall, mean, distance].map((value) => value.toFixed(1)),
      size,
    ]),
  );
} catch (error) {
  process.stderr.write(`${describeError(error)}\n`);
  process.exitCode = 1;
}
