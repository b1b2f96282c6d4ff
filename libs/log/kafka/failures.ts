/** A broker could not be reached, or did not answer in time. */
export class Unreachable extends Error {
  override readonly name = 'Unreachable';
}

/** The answers that a restart, an election or a busy coordinator gives for a while. */
const TRANSIENT = [
  'BROKER_NOT_AVAILABLE',
  'CONCURRENT_TRANSACTIONS',
  'FENCED_LEADER_EPOCH',
  'GROUP_COORDINATOR_NOT_AVAILABLE',
  'GROUP_LOAD_IN_PROGRESS',
  'KAFKA_STORAGE_ERROR',
  'LEADER_NOT_AVAILABLE',
  'NETWORK_EXCEPTION',
  'NOT_CONTROLLER',
  'NOT_COORDINATOR_FOR_GROUP',
  'NOT_ENOUGH_REPLICAS',
  'NOT_ENOUGH_REPLICAS_AFTER_APPEND',
  'NOT_LEADER_FOR_PARTITION',
  'OFFSET_NOT_AVAILABLE',
  'REPLICA_NOT_AVAILABLE',
  'REQUEST_TIMED_OUT',
  'UNKNOWN_LEADER_EPOCH',
  'UNKNOWN_TOPIC_OR_PARTITION',
];

/** Whether Kafka answered with one of these error codes, by kafkajs's names for them. */
export function isAnswer(error: unknown, ...types: string[]): boolean {
  return (
    typeof error === 'object' &&
    error !== null &&
    'type' in error &&
    types.includes(String(error.type))
  );
}

export function isTransient(error: unknown): boolean {
  return error instanceof Unreachable || isAnswer(error, ...TRANSIENT);
}

/** Another producer took the transactional id, or the broker timed this one out or forgot it. */
export function isFenced(error: unknown): boolean {
  return isAnswer(
    error,
    'INVALID_PRODUCER_EPOCH',
    'INVALID_PRODUCER_ID_MAPPING',
    'INVALID_TXN_STATE',
    'TRANSACTION_COORDINATOR_FENCED',
    'UNKNOWN_PRODUCER_ID',
  );
}
