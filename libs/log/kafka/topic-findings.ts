import { formatDuration } from '../../config/duration.js';
import type { Finding } from '../../doctor/finding.js';
import type { TopicShape } from './admin.js';
import { countFault, firstCountFault, timestampFault } from './topic-faults.js';
import { DEFAULT_REPLICAS, type TopicSpec } from './topic-specs.js';

type Verdict = Omit<Finding, 'subject'>;
type Config = Record<string, string>;

/** How a topic that exists differs from its spec. `isRecorded` says whether the log has a layout. */
export function topicFindings(
  spec: TopicSpec,
  { partitions, replicas }: TopicShape,
  config: Config,
  isRecorded: boolean,
): Verdict[] {
  const faults = [
    timestampFault(spec.name, config),
    (isRecorded ? countFault : firstCountFault)(spec, partitions),
  ];
  const verdicts: Verdict[] = [
    ...faults.flatMap((message) => (message ? [{ level: 'error' as const, message }] : [])),
    ...retention(spec.config, config),
    ...sizeLimit(spec.config, config),
    ...replication(replicas, config),
  ];
  const message = `${partitions} partitions, ${replicas} replicas, and the right settings`;
  return verdicts.length > 0 ? verdicts : [{ level: 'ok', message }];
}

function retention(wanted: Config, actual: Config): Verdict[] {
  const keptMs = (config: Config): number => {
    const ms = Number(config['retention.ms']);
    return ms < 0 || !config['cleanup.policy']?.includes('delete') ? Infinity : ms;
  };
  const [needed, kept] = [keptMs(wanted), keptMs(actual)];
  const level = needed === Infinity ? 'error' : 'warning';
  const verdicts: Verdict[] = [];
  if (actual['cleanup.policy'] !== wanted['cleanup.policy']) {
    const message = `has cleanup.policy=${String(actual['cleanup.policy'])}, which loses records. ${mend('cleanup.policy', wanted)}`;
    return [{ level: 'error', message }];
  }
  if (kept < needed) {
    const message = `keeps records for only ${formatDuration(kept)}. ${mend('retention.ms', wanted)}`;
    verdicts.push({ level, message });
  }
  if ('retention.bytes' in wanted && Number(actual['retention.bytes']) >= 0) {
    const message = `drops records by size, however new they are. ${mend('retention.bytes', wanted)}`;
    verdicts.push({ level, message });
  }
  return verdicts;
}

function sizeLimit(wanted: Config, actual: Config): Verdict[] {
  const limit = Number(actual['max.message.bytes']);
  if (limit >= Number(wanted['max.message.bytes'] ?? 0)) return [];
  const message = `refuses records over ${limit} bytes, so a large event or its dead letter would fail. ${mend('max.message.bytes', wanted)}`;
  return [{ level: 'warning', message }];
}

function replication(replicas: number, actual: Config): Verdict[] {
  const inSync = Math.min(replicas, Number(actual['min.insync.replicas']));
  if (inSync > 1) return [];
  const message = `has replication factor ${replicas} and acknowledges a write that one broker holds. In production use ${DEFAULT_REPLICAS} replicas and min.insync.replicas=2.`;
  return [{ level: 'warning', message }];
}

function mend(name: string, wanted: Config): string {
  return `Set ${name}=${String(wanted[name])} with kafka-configs.sh.`;
}
