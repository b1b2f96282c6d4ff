import { expect } from '@jest/globals';
import { ScratchRepository } from '../../test/git.js';
import { compareWithBlame } from './agreement.js';
import { needing } from '../../test/programs.js';

const day = (n: number) => Date.UTC(2025, 0, n);
const lines = (letters: string) => letters.replace(/./g, (letter) => `${letter.repeat(30)}\n`);

needing('git').it('agrees with git blame where whole lines of one length come and go', async () => {
  const repository = new ScratchRepository();
  repository.commit(day(1), { 'a.txt': lines('abcdefgh') });
  repository.commit(day(2), { 'a.txt': lines('abcdijklefgh'), 'gone.txt': lines('wxyz') });
  repository.commit(day(3), { 'a.txt': null, 'b.txt': lines('abcdijklefgh') });
  repository.commit(day(4), {
    'b.txt': lines('abcdijefgh').replaceAll('\n', ' \n'),
    'gone.txt': null,
  });

  // The first commit has 8 of its 8 lines left and the second 2 of 8. The others added none.
  const expected = { commits: 2, overall: 62.5, mean: 62.5, distance: 0 };
  expect(await compareWithBlame(repository.root)).toMatchObject(Array(4).fill(expected));
});
