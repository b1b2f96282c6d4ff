import type { Policy } from '../config/config.js';
import { Follower } from '../log/follower.js';
import { awaitConsumers, offsetsOf, WAREHOUSE } from '../log/lag.js';
import type { Log } from '../log/log.js';
import type { Reward } from '../records/types.js';
import { holdOf, type ReleaseEvent } from '../release/release.js';
import type { Releases } from '../release/releases.js';
import { select } from '../warehouse/select.js';
import type { Warehouse } from '../warehouse/warehouse.js';
import { scopePolicyName } from './names.js';

/** A scope that was busy only long ago takes no place. */
const LOOK_BACK_DAYS = 30;
/** Of the busiest scopes. Memory holds twice as many at most. */
const COUNTED = 50_000;

/** Finds the scopes of one policy that have earned a policy of their own. */
export class Founder {
  /** The warehouse's last count, and the log's since. It only says when to ask the warehouse again. */
  private tally?: { counts: Map<string, number>; followers: Follower<'rewards'>[]; isDue: boolean };

  constructor(
    private readonly parent: Policy,
    private readonly log: Log,
    private readonly warehouse: Warehouse,
    private readonly releases: Pick<Releases, 'of' | 'scopesOf'>,
  ) {}

  /** The events that found them, the busiest first. */
  async find(signal: AbortSignal): Promise<ReleaseEvent[]> {
    const { name, scope_adapters } = this.parent;
    const { min_episodes, max_scopes } = scope_adapters!;
    const room = max_scopes - this.releases.scopesOf(name).size;
    if (room <= 0 || holdOf(this.releases.of(name))) return [];
    for (const follower of this.tally?.followers ?? []) await follower.catchUp();
    if (this.tally?.isDue === false) return [];

    const ready = [...(await this.recount(signal))].filter(
      ([scope, episodes]) => episodes >= min_episodes && !this.isFounded(scope),
    );
    // Until they are on the log, so that a failure to append loses none.
    this.tally!.isDue = ready.length > 0;
    const at = Math.floor(this.log.now());
    const ahead = this.releases.of(name).excluded.filter(({ arrived_until }) => arrived_until > at);
    return ready.slice(0, room).flatMap(([scope, episodes]): ReleaseEvent[] => {
      const policy = scopePolicyName(name, scope);
      const reason = `its scope has ${episodes} trainable episodes of the last ${LOOK_BACK_DAYS} days`;
      const periods = ahead.map((period) => ({ ...period, policy }));
      return [{ type: 'scope_founded', policy, at, reason }, ...periods];
    });
  }

  private isFounded(scope: string): boolean {
    const { name } = this.parent;
    return this.releases.scopesOf(name).has(scopePolicyName(name, scope));
  }

  private async recount(signal: AbortSignal): Promise<Map<string, number>> {
    const { log } = this;
    const extents = await log.extents('rewards');
    await awaitConsumers(() => offsetsOf(log, WAREHOUSE), signal);
    const rows = await select<{ scope: string; episodes: number }>(
      await this.warehouse.client(),
      `SELECT scope, count() AS episodes FROM rewards_by_arrival
       WHERE policy = {policy:String} AND arrived_at >= fromUnixTimestamp64Milli({since:Int64})
         AND scope IS NOT NULL AND source = 'live' AND excluded_reason IS NULL
       GROUP BY scope ORDER BY episodes DESC, scope LIMIT ${COUNTED}`,
      { policy: this.parent.name, since: Math.floor(log.now()) - LOOK_BACK_DAYS * 86_400_000 },
    );
    const counts = new Map(rows.map(({ scope, episodes }) => [scope, episodes]));
    const followers = extents.map(
      ({ partition, end }) =>
        new Follower(log, 'rewards', partition, end, (reward) => this.count(reward)),
    );
    this.tally = { counts, followers, isDue: false };
    return counts;
  }

  private count({ policy, scope, source, excluded_reason }: Reward): void {
    const { name, scope_adapters } = this.parent;
    const tally = this.tally!;
    if (tally.isDue || policy !== name || !scope || source !== 'live' || excluded_reason) return;
    const episodes = (tally.counts.get(scope) ?? 0) + 1;
    tally.counts.set(scope, episodes);
    const isReady = episodes >= scope_adapters!.min_episodes && !this.isFounded(scope);
    tally.isDue = isReady || tally.counts.size > 2 * COUNTED;
  }
}
