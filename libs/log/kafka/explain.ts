import { describeError } from '../../errors/errors.js';
import { isAnswer, Unreachable } from './failures.js';
import type { KafkaSettings } from './settings.js';

/** A failure's message, with what to look at where that can be told. */
export function explain(error: unknown, settings: KafkaSettings): string {
  return describeError(error) + hintFor(error, settings);
}

/** A broker that expects TLS or SASL just hangs up, so the cause has to be guessed. */
function hintFor(error: unknown, { tls, sasl }: KafkaSettings): string {
  const message = describeError(error);
  if (/SASL/.test(message)) return '. Check log.kafka.sasl: its mechanism, username and password.';
  if (isAnswer(error, 'GROUP_COORDINATOR_NOT_AVAILABLE')) {
    return (
      ". If this lasts, Kafka cannot create its own topics: the brokers' " +
      'offsets.topic.replication.factor, transaction.state.log.replication.factor and ' +
      'transaction.state.log.min.isr must not exceed their number.'
    );
  }
  if (isAnswer(error, 'UNKNOWN_TOPIC_OR_PARTITION')) return '. `onpolicy doctor` names the topic.';
  if (!(error instanceof Unreachable)) return '';
  if (/ECONNREFUSED|ENOTFOUND|EAI_AGAIN|E\w+UNREACH/.test(message)) {
    return ". Check that Kafka is running, log.kafka.brokers, and the brokers' advertised.listeners.";
  }
  if (/certificate/i.test(message)) return ". Check log.kafka.tls: its ca, and the broker's name.";
  const [withTls, withSasl] = [tls ? 'with' : 'without', sasl ? 'with' : 'without'];
  return `. This was ${withTls} log.kafka.tls and ${withSasl} log.kafka.sasl: check that the listener expects that.`;
}
