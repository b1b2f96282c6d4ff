import { join } from 'node:path';
import { freePorts } from '../free-ports.js';
import { newClusterId, startKafka, type LocalKafka } from './local-kafka.js';

/** A cluster on loopback whose internal topics are on every node. The first is its one controller. */
export async function startBrokers(folder: string, count: number): Promise<LocalKafka[]> {
  const [controller, ...ports] = await freePorts(count + 1);
  const [clusterId, quorum] = [newClusterId(), `127.0.0.1:${controller!}`];
  const nodes: LocalKafka[] = [];
  for (const [index, port] of ports.entries()) {
    const listener = `PLAINTEXT://127.0.0.1:${port}`;
    const properties = {
      'node.id': index + 1,
      'process.roles': index === 0 ? 'broker,controller' : 'broker',
      listeners: index === 0 ? `${listener},CONTROLLER://${quorum}` : listener,
      'controller.quorum.voters': `1@${quorum}`,
      'offsets.topic.num.partitions': 2 * count,
      'offsets.topic.replication.factor': count,
      'transaction.state.log.num.partitions': 2 * count,
      'transaction.state.log.replication.factor': count,
      'transaction.state.log.min.isr': Math.min(2, count),
    };
    nodes.push(
      await startKafka({ folder: join(folder, String(index + 1)), port, clusterId, properties }),
    );
  }
  return nodes;
}
