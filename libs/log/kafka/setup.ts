import {
  configFor,
  DEFAULT_REPLICAS,
  topicSpecs,
  type TopicOptions,
  type TopicSpec,
} from './topic-specs.js';

const CONNECTION = '--bootstrap-server "$BOOTSTRAP" --command-config "$ADMIN_CONFIG"';

/** A shell script for an administrator. After it, onpolicy needs no right to create anything. */
export function kafkaSetup(options: TopicOptions): string {
  const { brokers, sasl, group_prefix, replication_factor = DEFAULT_REPLICAS } = options.settings;
  const specs = topicSpecs(options);
  const principal = sasl ? quoted(`User:${sasl.username}`) : '"${PRINCIPAL:?such as User:CN=name}"';
  // Kafka has no empty prefix, and "*" is its name for every resource.
  const prefixed = (resource: string): string =>
    group_prefix
      ? `--${resource} ${group_prefix} --resource-pattern-type prefixed`
      : `--${resource} '*'`;
  const topics = specs.map(({ name }) => `--topic ${name}`);
  return [
    "# ADMIN_CONFIG names a properties file with the administrator's own TLS and SASL settings.",
    'ADMIN_CONFIG="${ADMIN_CONFIG:-/dev/null}"',
    `BOOTSTRAP=${brokers.join()}`,
    '',
    ...specs.map((spec) => createCommand(spec, replication_factor)),
    '',
    '# The rights, for a cluster that has an authorizer.',
    `PRINCIPAL=${principal}`,
    grantCommand(['Read', 'Write', 'Describe', 'DescribeConfigs'], topics),
    grantCommand(['Read', 'Describe'], [prefixed('group')]),
    grantCommand(['Write', 'Describe'], [prefixed('transactional-id')]),
    '',
  ].join('\n');
}

function createCommand(spec: TopicSpec, replicas: number): string {
  return command(`kafka-topics.sh ${CONNECTION} --create --if-not-exists`, [
    `--topic ${spec.name} --partitions ${spec.partitions} --replication-factor ${replicas}`,
    ...configFor(spec, replicas).map(([name, value]) => `--config ${name}=${value}`),
  ]);
}

function grantCommand(operations: string[], resources: string[]): string {
  return command(`kafka-acls.sh ${CONNECTION} --add --allow-principal "$PRINCIPAL"`, [
    operations.map((operation) => `--operation ${operation}`).join(' '),
    ...resources,
  ]);
}

function command(first: string, rest: string[]): string {
  return [first, ...rest].join(' \\\n  ');
}

function quoted(text: string): string {
  return `'${text.replaceAll("'", "'\\''")}'`;
}
