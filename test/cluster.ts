import { freePorts } from '../infra/free-ports.js';
import { startBrokers } from '../infra/kafka/brokers.js';
import { Client } from '../libs/client/client.js';
import { packagePath } from '../libs/package/paths.js';
import { launch, onpolicyWith, type Launched } from './cli.js';
import { startClickHouse } from './clickhouse.js';
import { composeServices } from './compose.js';
import { eventually } from './eventually.js';
import { scratchFolder } from './scratch.js';

export type Cluster = Awaited<ReturnType<typeof startCluster>>;

/**
 * The services of docker-compose.yml, with its commands and variables, as local processes on real
 * Kafka. `twice` names those that get a second process, such as `rewarder-2`.
 */
export async function startCluster(
  twice: string[],
  variables: Record<string, string> = {},
  brokerCount = 1,
) {
  const [brokers, clickHouse] = await Promise.all([
    startBrokers(scratchFolder(), brokerCount),
    startClickHouse(),
  ]);
  const compose = composeServices();
  const names = [...Object.keys(compose), ...twice.map((service) => `${service}-2`)];
  const ports = await freePorts(names.length);
  const portOf = (name: string) => String(ports[names.indexOf(name)]);
  const urlOf = (name: string) => `http://127.0.0.1:${portOf(name)}`;
  const { url, username, password, database } = clickHouse.settings;
  const addresses = {
    ONPOLICY_HOST: '127.0.0.1',
    ONPOLICY_LOG__KAFKA__BROKERS: brokers.flatMap((node) => node.brokers).join(),
    ONPOLICY_REGISTRY__URL: '',
    ONPOLICY_WAREHOUSE__URL: url!,
    ONPOLICY_WAREHOUSE__USERNAME: username,
    ONPOLICY_WAREHOUSE__PASSWORD: password!,
    ONPOLICY_WAREHOUSE__DATABASE: database,
    ONPOLICY_ARTIFACTS__FOLDER: scratchFolder(),
    ONPOLICY_MODEL__SOURCE: packagePath(compose.sampler!.environment.ONPOLICY_MODEL__SOURCE!),
    ONPOLICY_MODEL__URL: urlOf('sampler'),
  };
  const serviceOf = (name: string) => compose[name.replace(/-2$/, '')]!;
  const environmentOf = (name: string) => ({
    ...serviceOf(name).environment,
    ...addresses,
    ONPOLICY_PORT: portOf(name),
    ...variables,
  });

  const processes = new Map<string, Launched>();
  const client = new Client(urlOf('gateway'));
  const cluster = {
    ...{ brokers, clickHouse, names, processes, urlOf, client },
    async start(name: string, changes: Record<string, string> = {}) {
      const launched = await launch(
        { ...environmentOf(name), ...changes },
        ...serviceOf(name).command,
      );
      processes.set(name, launched);
    },
    /** A service that the compose file leaves out. The caller ends it. */
    startExtra: (service: string, changes: Record<string, string>) =>
      launch(
        { ...environmentOf('gateway'), ONPOLICY_PORT: '0', ...changes },
        'start',
        '--only',
        service,
      ),
    /** A command, with the settings that the services have. */
    run: (...args: string[]) => cluster.runWith({}, ...args),
    runWith: (changes: Record<string, string>, ...args: string[]) =>
      onpolicyWith({ ...environmentOf('gateway'), ...changes }, ...args),
    /** The values of a metric's series in one process. */
    async metric(name: string, metric: string): Promise<number[]> {
      const lines = (await (await fetch(`${urlOf(name)}/metrics`)).text()).split('\n');
      const series = lines.filter((line) => line.startsWith(metric));
      return series.map((line) => Number(line.split(' ').at(-1)));
    },
    /** Starts every process at once, as `docker compose up` does. */
    async up(changesOf: (name: string) => Record<string, string> = () => ({})) {
      const started = await Promise.allSettled(
        names.map((name) => cluster.start(name, changesOf(name))),
      );
      for (const result of started) if (result.status === 'rejected') throw result.reason;
      await cluster.ready();
    },
    ready: () =>
      eventually(async () => {
        for (const name of names) {
          const response = await fetch(`${urlOf(name)}/ready`);
          if (!response.ok) throw new Error(`${name} is not ready: ${await response.text()}`);
        }
      }),
    async stop() {
      await Promise.all([...processes.values()].map(({ end }) => end('SIGKILL')));
      await Promise.all([
        client.close(),
        clickHouse.close(),
        ...brokers.map((node) => node.stop('SIGKILL')),
      ]);
    },
  };
  return cluster;
}
