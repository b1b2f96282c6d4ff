import type { AnyRecord } from '../records/codec.js';
import type { PackedInference } from '../records/packed-tokens.js';
import { CONTAINERS, type Container } from './containers.js';

/** Fields that the table lacks are skipped, and columns that the row lacks get their default. */
export type Row = [table: string, columns: object];

/** Where a record is stored. Ticks and progress only say what time it is, and are not kept. */
export function destinationOf(record: AnyRecord | PackedInference): Container | Row | null {
  switch (record.type) {
    case 'inference':
    case 'observed_inference':
    case 'observed_signal':
    case 'reward':
      return CONTAINERS[record.type];
    case 'tick':
    case 'progress':
      return null;
    case 'tool_call':
    case 'edit':
    case 'edit_check':
    case 'follow_up':
    case 'suggestion':
    case 'feedback':
    case 'close': {
      const { conversation_id, id, type, episode_id, user_id, scope } = record;
      const body = JSON.stringify(record);
      return ['raw_signals', { conversation_id, id, type, episode_id, user_id, scope, body }];
    }
    case 'policy_defined':
      return ['raw_definitions', record];
    case 'convention':
      return ['raw_conventions', record];
    case 'convention_marked':
      return ['raw_convention_marks', record];
    case 'taste_model':
      return ['raw_taste_models', record];
    case 'placement':
      return ['raw_placements', record];
    case 'hint':
      return ['raw_hints', record];
    case 'tombstone':
      return ['raw_tombstones', record];
    case 'dead_letter': {
      const { bytes, ...rest } = record;
      return ['raw_dead_letters', { ...rest, bytes_base64: bytes.toString('base64') }];
    }
    case 'batch_sealed':
    case 'training_failed':
    case 'checkpoint_published':
    case 'checkpoint_evaluated':
    case 'canary_started':
    case 'checkpoint_promoted':
    case 'checkpoint_rejected':
    case 'checkpoint_rolled_back':
    case 'training_halted':
    case 'operator_requested':
    case 'approval_requested':
    case 'request_refused':
    case 'model_proposed':
    case 'lineage_started':
    case 'coverage_changed':
    case 'period_excluded':
    case 'scope_founded':
      return ['raw_checkpoint_events', { ...record, body: JSON.stringify(record) }];
  }
}
