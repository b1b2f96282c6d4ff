import type { Logger } from 'pino';
import type { BrokerClock } from './clock.js';
import type { Cluster } from './cluster.js';
import type { Placement } from './placement.js';
import type { Reader } from './reader.js';
import type { KafkaSettings } from './settings.js';

/** Something that a person must look into. The log itself goes on. */
export interface KafkaAlert {
  kind: 'partition_count_changed' | 'records_expired';
  message: string;
}

/** What the parts of one open log share. */
export interface Context {
  settings: KafkaSettings;
  cluster: Cluster;
  clock: BrokerClock;
  reader: Reader;
  placement: Placement;
  logger: Logger;
  onAlert: (alert: KafkaAlert) => void;
}
