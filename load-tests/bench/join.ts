// The rewarder against a Kafka Streams job: the same join of the same bytes, on one real broker.
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { startKafka, type LocalKafka } from '../../infra/kafka/local-kafka.js';
import { groupName } from '../../libs/log/kafka/names.js';
import { REWARDER } from '../../libs/log/lag.js';
import { median } from '../../libs/stats/median.js';
import { seconds, whole, type Print } from './benchmark.js';
import { HORIZON_MS, roundOf, type Round } from './join/rounds.js';
import { Side, type Client, type Cost } from './join/side.js';
import { withStreams } from './join/streams.js';
import { withFolder, withProduct } from './product.js';

const EPISODES_PER_ROUND = 60_000;
const [WARM_UP_ROUNDS, ROUNDS] = [5, 5];
/** An idle process runs its code so seldom that V8 is still compiling it half a minute in. */
const [SETTLE_MS, IDLE_MS] = [30_000, 20_000];

interface Figures {
  events_per_cpu_second: number;
  events_per_broker_cpu_second: number;
  events_per_second: number;
}

interface Race {
  ratio: number;
  ours: Figures;
  streams: Figures;
}

export function bench(print: Print, scale: number): Promise<Race & { idle_cores: number }> {
  return withFolder(async (folder) => {
    const kafka = await startKafka({ folder: join(folder, 'kafka') });
    try {
      const race = await withContestants(kafka, folder, (ours, streams) =>
        run({ ours, streams }, Math.ceil(EPISODES_PER_ROUND * scale), print),
      );
      const idle_cores = await idleCores(kafka, folder, scale);
      print(`a whole pipeline, idle: ${(100 * idle_cores).toFixed(1)}% of a core`);
      return { ...race, idle_cores };
    } finally {
      await kafka.stop('SIGKILL');
    }
  });
}

type Contestant = (round: Round) => Promise<Cost>;

async function withContestants<T>(
  kafka: LocalKafka,
  folder: string,
  work: (ours: Contestant, streams: Contestant) => Promise<T>,
): Promise<T> {
  const { brokers } = kafka;
  const [ours, theirs] = [await Side.open('ours', brokers), await Side.open('streams', brokers)];
  const contestant =
    (side: Side, client: Client): Contestant =>
    (round) =>
      side.play(round, client, kafka.pid());
  const { topic_prefix, group_prefix } = ours.settings;
  const config = { log: { kafka: { brokers, topic_prefix, group_prefix } } };
  const job = {
    folder,
    brokers,
    // Named as a rewarder's group is, so that its lag is read the same way.
    applicationId: groupName(theirs.settings, REWARDER),
    topicPrefix: theirs.settings.topic_prefix,
    horizonMs: HORIZON_MS,
  };
  try {
    return await withProduct({ folder, config, flags: ['--only', 'rewarder'] }, (product) =>
      withStreams(job, (streams) => work(contestant(ours, product), contestant(theirs, streams))),
    );
  } finally {
    await Promise.all([ours.close(), theirs.close()]);
  }
}

async function run(
  contestants: Record<'ours' | 'streams', Contestant>,
  episodes: number,
  print: Print,
): Promise<Race> {
  const rounds: Omit<Race, 'ratio'>[] = [];
  for (let index = 0; index < WARM_UP_ROUNDS + ROUNDS; index++) {
    const round = roundOf(index, episodes);
    const ours = figuresOf(round.events, await contestants.ours(round));
    const streams = figuresOf(round.events, await contestants.streams(round));
    if (index >= WARM_UP_ROUNDS) rounds.push({ ours, streams });
    print(
      `${index < WARM_UP_ROUNDS ? 'warm-up' : 'round'} of ${whole(round.events)} events: ` +
        `ours ${whole(ours.events_per_cpu_second)} a CPU-second, ` +
        `Kafka Streams ${whole(streams.events_per_cpu_second)}`,
    );
  }
  const ours = mediansOf(rounds.map((round) => round.ours));
  const streams = mediansOf(rounds.map((round) => round.streams));
  print(`ours: ${describe(ours)}`);
  print(`Kafka Streams: ${describe(streams)}`);
  return { ratio: ours.events_per_cpu_second / streams.events_per_cpu_second, ours, streams };
}

function figuresOf(events: number, cost: Cost): Figures {
  return {
    events_per_cpu_second: events / cost.clientCpuSeconds,
    events_per_broker_cpu_second: events / cost.brokerCpuSeconds,
    events_per_second: events / cost.seconds,
  };
}

function mediansOf(rounds: Figures[]): Figures {
  const of = (name: keyof Figures): number => Math.round(median(rounds.map((one) => one[name])));
  return {
    events_per_cpu_second: of('events_per_cpu_second'),
    events_per_broker_cpu_second: of('events_per_broker_cpu_second'),
    events_per_second: of('events_per_second'),
  };
}

const describe = (figures: Figures): string =>
  `${whole(figures.events_per_cpu_second)} events a CPU-second of its own, ` +
  `${whole(figures.events_per_broker_cpu_second)} a CPU-second of the broker's, ` +
  `${whole(figures.events_per_second)} a second`;

/** Of every service, with the embedded ClickHouse and without the broker. */
function idleCores({ brokers }: LocalKafka, folder: string, scale: number): Promise<number> {
  return withProduct({ folder, config: { log: { kafka: { brokers } } } }, async (product) => {
    await sleep(SETTLE_MS * scale);
    const before = product.cpuSeconds();
    const elapsed = await seconds(() => sleep(IDLE_MS * scale));
    return (product.cpuSeconds() - before) / elapsed;
  });
}
