// npm run bench -- kills: `kill -9` of the embedded pipeline under load. docs/faults.md has the method.
import { readdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Client } from '../../libs/client/client.js';
import type { ConfigInput } from '../../libs/config/config.js';
import { GROUPS } from '../../libs/log/lag.js';
import { seededRandom } from '../../libs/model/random.js';
import { sum } from '../../libs/stats/sum.js';
import { whole, type Benchmark, type Print } from '../bench/benchmark.js';
import { withFolder } from '../bench/product.js';
import { checkLedger } from './ledger.js';
import { beginLife, type Life } from './life.js';
import { POLICY, Sender } from './sender.js';

export type Moment = 'migration' | 'start' | 'load';

const KILLS = 100;
const SENDERS = 3;
const LONGEST_LOAD_MS = 800;
const POLL_MS = 5;

const CONFIG: ConfigInput = {
  port: 0,
  log: { partitions: 2 },
  policies: { [POLICY]: { reward: 'tab', window: '6h', max_age: '6h' } },
};

export const bench: Benchmark = async (print, scale) => {
  const kills = Math.ceil(KILLS * scale);
  const random = seededRandom('moments');
  const moments = Array.from({ length: kills }, (_, index): Moment => {
    if (index < 0.08 * kills) return 'migration';
    return random() < 0.25 ? 'start' : 'load';
  });
  await killAt(moments, print);
  return { ratio: 1 };
};

/** Kills a pipeline once at each moment, starts it again at once, and at last checks its ledger. */
export function killAt(moments: Moment[], print: Print): Promise<number> {
  return withFolder(async (folder) => {
    const [file, data] = [join(folder, 'onpolicy.yaml'), join(folder, 'data')];
    await writeFile(file, JSON.stringify({ ...CONFIG, data }));
    const trial = new Trial(data);
    for (const [index, moment] of moments.entries()) {
      await trial.live(beginLife(file), moment);
      if ((index + 1) % 10 === 0)
        print(`${index + 1} kills, ${whole(trial.rewards.size)} episodes`);
    }
    const last = beginLife(file);
    try {
      await Promise.race([last.failed, last.url.then((url) => trial.check(url))]);
    } finally {
      await last.kill(true);
    }
    const [episodes, unanswered] = [trial.rewards.size, trial.unanswered];
    print(`kills that came ${JSON.stringify(trial.kills)}; ${unanswered} requests were cut off`);
    print(`each of ${whole(episodes)} episodes has its one reward, on the topic and in SQL`);
    return episodes;
  });
}

class Trial {
  /** By when they really came: a start may be over sooner than the last one was. */
  readonly kills = { migration: 0, start: 0, load: 0 };
  private readonly random = seededRandom('kills');
  private readonly senders = Array.from({ length: SENDERS }, (_, at) => new Sender(`s${at}`));
  private startMs = 1000;

  constructor(private readonly data: string) {}

  get rewards(): Map<string, number> {
    return new Map(this.senders.flatMap(({ rewards }) => [...rewards]));
  }

  get unanswered(): number {
    return sum(this.senders.map(({ unanswered }) => unanswered));
  }

  async live(life: Life, moment: Moment): Promise<void> {
    const began = performance.now();
    const [share, stages, all] = [this.random(), this.random(), this.random() < 0.5];
    const state: { client?: Client; isKilled: boolean } = { isKilled: false };
    const isKilled = (): boolean => state.isKilled;
    const listening = life.url.then((url) => {
      this.startMs = performance.now() - began;
      return (state.client = new Client(url));
    });
    const load = listening.then((client) =>
      Promise.all(this.senders.map((sender) => sender.run(client, isKilled))),
    );
    const waits = {
      migration: () => this.untilMoreTables(1 + 4 * share, () => isKilled() || !!state.client),
      start: () => sleep(share * this.startMs),
      // Some of the stages have caught up, so that kills do not all meet a backlog.
      load: async () => {
        await (await listening).settle(GROUPS.slice(0, Math.floor(stages * (GROUPS.length + 1))));
        await sleep(share * LONGEST_LOAD_MS);
      },
    };
    try {
      await Promise.race([waits[moment](), life.failed, load]);
    } finally {
      state.isKilled = true;
      await life.kill(all);
    }
    this.kills[state.client ? 'load' : moment]++;
    if (state.client) await load.finally(() => state.client!.close());
  }

  async check(url: string): Promise<void> {
    const client = new Client(url);
    try {
      await Promise.all(this.senders.map((sender) => sender.finish(client)));
      await checkLedger(client, this.rewards);
    } finally {
      await client.close();
    }
  }

  /** ClickHouse keeps one file for each table and view. */
  private async untilMoreTables(more: number, isOver: () => boolean): Promise<void> {
    const count = async (): Promise<number> => {
      const folder = join(this.data, 'warehouse', 'engine', 'metadata', 'onpolicy');
      return (await readdir(folder).catch(() => [])).length;
    };
    const enough = (await count()) + more;
    while (!isOver() && (await count()) < enough) await sleep(POLL_MS);
  }
}
