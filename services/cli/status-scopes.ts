import {
  bestGainOf,
  describeGain,
  nameOf,
  policiesWith,
  servedOf,
  stateOf,
  type Gain,
  type ScopeRow,
} from '../../libs/console/scopes.js';
import type { PolicyStatus } from '../../libs/operating/choice.js';
import { describeHold } from '../../libs/operating/describe.js';
import { STEPS, type Step } from '../../libs/scopes/steps.js';
import { counted } from '../../libs/text/numbers.js';
import { print, printTable } from './terminal.js';

const SHOWN_SCOPES = 10;
const NAME_LENGTH = 32;

const spelled = (gain?: Gain | null): string | null => (gain ? describeGain(gain) : null);

const COLUMNS: Record<
  Step,
  Record<string, (row: ScopeRow) => string | number | null | undefined>
> = {
  conventions: {
    conventions: (row) => servedOf(row).length,
    'best gain (95%)': (row) => spelled(bestGainOf(row)),
  },
  taste: {
    labels: ({ taste }) => taste?.labels ?? 0,
    auc: ({ taste }) => taste?.auc?.toFixed(3),
    pooled: ({ taste }) => taste?.pooled_auc?.toFixed(3),
  },
  scope_adapters: {
    adapter: ({ adapter }) => adapter && stateOf(adapter),
    'gain over shared (95%)': ({ adapter }) => spelled(adapter?.gain),
  },
};

function shortened(name: string): string {
  const characters = Array.from(name);
  return characters.length > NAME_LENGTH
    ? `${characters.slice(0, NAME_LENGTH - 1).join('')}…`
    : name;
}

/** The first few, in the columns of the steps that are on. */
export function printScopes(scopes: ScopeRow[], policies: PolicyStatus[]): void {
  print();
  if (scopes.length === 0) {
    print('No scope has learned anything yet.');
    return;
  }
  const columns = STEPS.filter((step) => policiesWith(step, policies).length > 0).flatMap((step) =>
    Object.entries(COLUMNS[step]),
  );
  printTable(
    ['scope', 'policy', ...columns.map(([title]) => title)],
    scopes
      .slice(0, SHOWN_SCOPES)
      .map((row) => [
        shortened(nameOf(row)),
        row.policy,
        ...columns.map(([, of]) => of(row) ?? '-'),
      ]),
  );
  const more = scopes.length - SHOWN_SCOPES;
  if (more > 0) print(`and ${counted(more, 'more scope')}, which --json and the console list`);
}

/** One warning, however many scopes need an operator. */
export function warnOfScopes(scopes: ScopeRow[]): string[] {
  const [first, ...others] = scopes.flatMap(({ adapter }) => {
    if (adapter?.holds[0]) {
      return `the training of ${adapter.policy} is ${describeHold(adapter.holds[0])}`;
    }
    return adapter?.phase === 'awaiting_approval'
      ? `${adapter.candidate!.checkpoint} awaits your approval`
      : [];
  });
  if (!first) return [];
  if (others.length === 0) return [first];
  return [`${others.length + 1} scopes need an operator, and --json has each. The first: ${first}`];
}
