import { changeOf, isTelling, limitIn, relativeOf } from '../../libs/canary/wording.js';
import type { Comparison } from '../../libs/records/types.js';
import { rounded } from '../../libs/text/numbers.js';
import { print, printTable } from './terminal.js';

export function printComparisons(comparisons: Comparison[]): void {
  const telling = comparisons.filter(isTelling);
  if (telling.length === 0) {
    print('Too few episodes have closed to compare anything.');
    return;
  }
  printTable(
    [
      'metric',
      'against',
      'value',
      'control',
      'relative change',
      'change',
      'limit',
      'finding',
      'units',
    ],
    telling.map((one) => [
      ...[one.metric, one.against, rounded(one.value), rounded(one.control)],
      ...[relativeOf(one) ?? '-', changeOf(one), limitIn(one) ?? '-', one.finding],
      `${one.units}/${one.control_units}`,
    ]),
  );
}
