import {
  AggregatorRegistry,
  collectDefaultMetrics,
  Counter,
  Gauge,
  Histogram,
  Registry,
} from 'prom-client';
import type { Claim, Message } from '../../libs/log/log.js';
import { decode } from '../../libs/records/codec.js';

export type Readings = Awaited<ReturnType<Registry['getMetricsAsJSON']>>;

/** What one process tells Prometheus. `infra/alerts.yml` has the rules over it. */
export class Metrics {
  readonly registry = new Registry();
  private readonly registers = [this.registry];

  readonly events = this.counter('events_total', 'Events sent to the gateway.', ['outcome']);
  readonly otlp = this.counter('otlp_records_total', 'Spans and log records.', ['outcome']);
  readonly rewards = this.counter('rewards_total', 'Rewards written.');
  readonly strays = this.counter('stray_events_total', 'Late and orphaned events.', ['outcome']);
  readonly followUpsScored = this.counter('follow_ups_scored_total', 'By each model.', ['model']);
  readonly deadLetters = this.counter('dead_letters_total', 'Records that could not be read.');
  readonly fallbacks = this.counter('fallbacks_total', 'Calls that found no adapter.', ['policy']);
  readonly jobFailures = this.counter('job_failures_total', 'Failures, each retried.', ['task']);
  readonly webhooks = this.counter('webhook_attempts_total', 'Posts to the webhook.', ['outcome']);

  readonly alerts = this.gauge('alert', '1 once the log has raised it, until a restart.', ['kind']);
  readonly logUp = this.gauge('log_up', 'Whether the log answered this scrape.');
  readonly diskFree = this.gauge('disk_free_bytes', "On the data folder's disk.", ['folder']);
  readonly lag = this.gauge('lag_records', 'Not yet processed.', ['group', 'topic', 'partition']);
  readonly openEpisodes = this.gauge('open_episodes', 'Not yet closed.', ['partition']);
  readonly leader = this.gauge('leader', '1 while leading, 0 on standby.', ['service']);
  readonly replicaReady = this.gauge('replica_ready', '1 if it has its adapters.', ['replica']);
  readonly held = this.gauge('held', '1 until an operator lifts the hold.', ['policy', 'kind']);
  readonly awaitingApproval = this.gauge('awaiting_approval', '1 while it does.', ['policy']);
  readonly holdbackMismatch = this.gauge('holdback_mismatch', '1 while its size is off.', [
    'policy',
  ]);
  readonly trainingFailed = this.gauge('training_failed', '1 if the last batch did.', ['policy']);

  readonly cycleSeconds = new Histogram({
    name: 'onpolicy_cycle_seconds',
    help: "From a cohort's last instant to the decision on its checkpoint.",
    labelNames: ['policy', 'outcome'],
    buckets: [5, 15, 60, 300, 900, 3600, 4 * 3600, 24 * 3600],
    registers: this.registers,
  });

  /** When the log last said that a stage is kept waiting, by `performance.now`. */
  stalledAt = -Infinity;

  /** Asks another thread of this process for its `ofThisThread`. */
  elsewhere?: () => Promise<Readings>;

  constructor() {
    collectDefaultMetrics({ register: this.registry, eventLoopMonitoringPrecision: 100 });
    // A series that first appears at 1 would show no increase.
    for (const outcome of ['accepted', 'rejected', 'failed']) this.events.inc({ outcome }, 0);
    for (const outcome of ['late', 'orphaned']) this.strays.inc({ outcome }, 0);
  }

  /** In Prometheus's format, summed over the process's threads. */
  async text(): Promise<string> {
    if (!this.elsewhere) return this.registry.metrics();
    const threads = await Promise.all([this.registry.getMetricsAsJSON(), this.elsewhere()]);
    // The rules that come with Node's metrics are for several processes, and would drop some.
    const summed = threads.map((all) => all.map((each) => ({ ...each, aggregator: 'sum' })));
    return AggregatorRegistry.aggregate(summed).metrics();
  }

  /** What no other thread of the process has counted too. */
  async ofThisThread(): Promise<Readings> {
    const readings = await this.registry.getMetricsAsJSON();
    return readings.filter(({ name }) => /^(onpolicy|nodejs_(heap|external|gc))_/.test(name));
  }

  noteStall(): void {
    this.stalledAt = performance.now();
    this.jobFailures.inc({ task: 'log' });
  }

  /** The same claim, with whatever it commits counted. */
  watch(claim: Claim): Claim {
    const reported: { partition?: number } = {};
    claim.signal.addEventListener('abort', () => {
      if (reported.partition !== undefined) this.openEpisodes.remove(reported);
    });
    const count = ({ topic, value }: Message): void => {
      if (topic === 'rewards') this.rewards.inc();
      else if (topic === 'dead-letters') this.deadLetters.inc();
      else if (topic === 'placements') {
        const placed = decode(topic, value);
        if (placed.type === 'placement' && placed.outcome !== 'counted')
          this.strays.inc({ outcome: placed.outcome });
      } else if (topic === 'progress' && !claim.signal.aborted) {
        reported.partition = claim.partition;
        this.openEpisodes.set(reported, decode(topic, value).open_episodes);
      }
    };
    return {
      partition: claim.partition,
      position: claim.position,
      signal: claim.signal,
      poll: (waitMs) => claim.poll(waitMs),
      async commit(position, output = []) {
        await claim.commit(position, output);
        output.forEach(count);
      },
    };
  }

  private counter(name: string, help: string, labelNames: string[] = []): Counter {
    return new Counter({ name: `onpolicy_${name}`, help, labelNames, registers: this.registers });
  }

  private gauge(name: string, help: string, labelNames: string[] = []): Gauge {
    return new Gauge({ name: `onpolicy_${name}`, help, labelNames, registers: this.registers });
  }
}
