import { changeOf } from '../../../libs/canary/wording.js';
import type { Estimate } from '../../../libs/stats/estimate.js';
import { signed } from '../../../libs/text/numbers.js';
import type { AgentRow, KindRow, Shares } from '../../../load-tests/agent/scenario.js';
import type { HeldOutRow } from '../../../load-tests/tab/held-out.js';
import type { CheckpointRow } from '../../../load-tests/tab/scenario.js';
import type { TeamRow } from '../../../load-tests/teams/scenario.js';

/** Columns of fixed widths, so that a row can be printed as soon as it is known. */
export interface Table<Row> {
  readonly header: string;
  lineOf(row: Row): string;
}

type Column<Row> = [title: string, width: number, cellOf: (row: Row) => string];

function table<Row>(...columns: Column<Row>[]): Table<Row> {
  const align = (cells: string[]): string =>
    cells.map((cell, at) => cell[at === 0 ? 'padEnd' : 'padStart'](columns[at]![1])).join('  ');
  return {
    header: align(columns.map(([title]) => title)),
    lineOf: (row) => align(columns.map(([, , cellOf]) => cellOf(row))),
  };
}

const fixed = (value: number, digits: number): string =>
  Number.isFinite(value) ? value.toFixed(digits) : '-';
const percent = (share: number): string =>
  Number.isFinite(share) ? `${fixed(100 * share, 1)}%` : '-';
const margin = ({ standard_error }: Estimate): number => 1.96 * standard_error;
const share = (of: Estimate): string => `${percent(of.mean)} ± ${fixed(100 * margin(of), 1)}`;
const reward = (of: Estimate): string => `${signed(of.mean)} ± ${fixed(margin(of), 3)}`;

const rewardOf = (row: CheckpointRow | AgentRow): string =>
  reward({ mean: row.reward, standard_error: row.reward_standard_error });
const cycleTimeOf = ({ cycle_ms }: CheckpointRow | AgentRow): string =>
  cycle_ms === null ? '-' : `${fixed(cycle_ms / 1000, 1)} s`;

export const TAB_CYCLES = table<CheckpointRow>(
  ['checkpoint', 10, (row) => row.checkpoint],
  ['shown', 6, (row) => percent(row.shown / row.requests)],
  ['accept rate', 11, (row) => percent(row.accepted / row.shown)],
  ['accepted chars/request', 22, (row) => fixed(row.accepted_characters / row.requests, 2)],
  ['reward', 14, rewardOf],
  ['cycle time', 10, cycleTimeOf],
);

export const AGENT_CYCLES = table<AgentRow>(
  ['checkpoint', 10, (row) => row.checkpoint],
  ['turns', 5, (row) => String(row.turns)],
  ['edits', 6, (row) => percent(row.edits)],
  ['questions', 9, (row) => percent(row.questions)],
  ['broken', 6, (row) => percent(row.broken_calls)],
  ['persistence', 11, (row) => percent(row.edit_persistence ?? NaN)],
  ['dissatisfied', 12, (row) => percent(row.dissatisfied ?? NaN)],
  ['trained reward', 14, rewardOf],
  ['cycle time', 10, (row) => (row.promoted ? cycleTimeOf(row) : 'stopped')],
);

const shift =
  (of: keyof Shares) =>
  ({ base, trained }: KindRow): string =>
    `${percent(base[of])} to ${percent(trained[of]).padStart(6)}`;

export const KINDS = table<KindRow>(
  ['task', 8, (row) => row.task],
  ['turns', 12, ({ base, trained }) => `${base.turns} and ${String(trained.turns).padStart(4)}`],
  ['right edits', 17, shift('right')],
  ['questions', 17, shift('questions')],
  ['broken calls', 17, shift('broken_calls')],
);

export const HELD_OUT = table<HeldOutRow>(
  ['held out', 11, (row) => row.held_out],
  ['shown', 12, (row) => share(row.shown)],
  ['accept rate', 12, (row) => share(row.accept_rate)],
  ['tokens', 6, (row) => fixed(row.tokens, 2)],
  [
    'accepted chars/request',
    22,
    ({ accepted_characters: of }) => `${fixed(of.mean, 2)} ± ${fixed(margin(of), 2)}`,
  ],
  ['reward', 14, (row) => reward(row.reward)],
);

/** How the last checkpoint did against the base model, and against a threshold of its own length. */
export function verdicts(rows: readonly HeldOutRow[]): string[] {
  const last = rows.findLast(({ threshold }) => !threshold)!;
  const distance = (row: HeldOutRow): number => Math.abs(row.threshold!.length - last.tokens) || 0;
  const nearest = rows
    .filter(({ threshold }) => threshold)
    .toSorted((a, b) => distance(a) - distance(b))[0]!;
  const against = (name: string, { lead_of_last: lead }: HeldOutRow): string => {
    const isClear = Math.abs(lead.mean) > margin(lead);
    const verb = !isClear ? 'is level with' : lead.mean > 0 ? 'beats' : 'does not reach';
    return `${last.held_out} ${verb} ${name}: ${reward(lead)} a request.`;
  };
  return [
    against('the base model', rows[0]!),
    against(`${nearest.held_out}, the nearest in length`, nearest),
  ];
}

export const TEAM_GAINS = table<TeamRow>(
  ['team', 8, (row) => row.team],
  ['shared reward', 13, (row) => fixed(row.reward?.control ?? NaN, 3)],
  ['own reward', 10, (row) => fixed(row.reward?.value ?? NaN, 3)],
  ['gain', 25, (row) => (row.reward ? changeOf(row.reward) : 'no adapter')],
  ['shared wanted', 13, (row) => share(row.wanted.shared)],
  ['own wanted', 12, (row) => (row.reward ? share(row.wanted.own) : '-')],
);
