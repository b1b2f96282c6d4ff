import type { Client } from '../../../libs/client/client.js';
import { GROUPS, type ConsumerOffsets } from '../../../libs/log/lag.js';

/** Tells, from the offsets alone, how long the slowest stage's oldest unread record has waited. */
export class LagMeter {
  /** Oldest first: the ends that some stage has yet to reach. */
  private readonly unreached: { time: number; offsets: ConsumerOffsets[] }[] = [];

  constructor(private readonly client: Client) {}

  async seconds(): Promise<number> {
    const time = performance.now();
    const offsets = (await Promise.all(GROUPS.map((group) => this.client.offsets(group)))).flat();
    this.unreached.push({ time, offsets });
    const isReached = ({ end }: ConsumerOffsets, index: number): boolean =>
      offsets[index]!.committed >= end;
    while (this.unreached[0]?.offsets.every(isReached)) this.unreached.shift();
    return (time - (this.unreached[0]?.time ?? time)) / 1000;
  }
}
