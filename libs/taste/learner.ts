import { afterErasures } from '../forgetting/erasures.js';
import { tombstonesOf } from '../forgetting/tombstones.js';
import { awaitConsumers, offsetsOf, WAREHOUSE } from '../log/lag.js';
import type { Log } from '../log/log.js';
import { withWorker, type Worker } from '../processes/worker.js';
import type { TasteModel } from '../records/types.js';
import { sum } from '../stats/sum.js';
import type { Warehouse } from '../warehouse/warehouse.js';
import { FORMAT } from './features.js';
import { readNews } from './feedback.js';
import type { FitJob } from './job.js';
import type { TasteSettings } from './settings.js';
import { newestHead, storeModel, type Write } from './stored.js';
import type { TasteMethods } from './worker.js';

const FITTER = { name: 'reward model', entry: 'libs/taste/worker.js' };

const fitInWorker = (job: FitJob, signal: AbortSignal): Promise<TasteModel[]> =>
  withWorker(FITTER, signal, (worker: Worker<TasteMethods>) => worker.call('fitJob', job));

/** Ticks move `observations` too, so it says nothing of whether anything happened. */
const LABEL_TOPICS = WAREHOUSE.filter(({ topic }) => topic === 'usage' || topic === 'rewards');

/** Fits one policy's reward model again whenever enough is new. */
export class Learner {
  /** How far the warehouse had read at the last two looks. */
  private positions: number[] = [];
  /** Labels until this time gave no model, so they are not tried again. */
  private fruitlessUntil = 0;
  /** How many tombstones there were at the last look. Each may have withdrawn the model. */
  private heeded = 0;

  constructor(
    private readonly policy: string,
    private readonly settings: TasteSettings,
    private readonly stores: { log: Log; warehouse: Warehouse; write: Write },
    private readonly fit = fitInWorker,
  ) {}

  /** Gives the pooled part of the new model, if it made one. An idle pipeline is asked no query. */
  async step(signal: AbortSignal): Promise<TasteModel | null> {
    const { log } = this.stores;
    const tombstones = tombstonesOf(log);
    await tombstones.catchUp();
    if (tombstones.count !== this.heeded) {
      [this.heeded, this.positions, this.fruitlessUntil] = [tombstones.count, [], 0];
    }
    const offsets = await offsetsOf(log, LABEL_TOPICS);
    const position = sum(offsets.map(({ committed }) => committed));
    // A judgement's observation may be stored after its event, so each change gets a second look.
    if (this.positions[1] === position) return null;
    const made = await this.refit(signal);
    this.positions = [position, ...this.positions.slice(0, 1)];
    return made;
  }

  private async refit(signal: AbortSignal): Promise<TasteModel | null> {
    const { policy, settings } = this;
    const { log, warehouse, write } = this.stores;
    const isStillClean = await afterErasures(log, warehouse, signal);
    const client = await warehouse.client();
    const head = await newestHead(client, policy);
    const since = Math.max(0, Math.floor(log.now() - settings.history));
    const known = head?.format === FORMAT ? head.labelled_until : 0;
    const news = await readNews(client, { policy, since }, Math.max(known, this.fruitlessUntil));
    if (news.labels < settings.min_new_labels && news.judgements === 0) return null;

    // An episode's reward may be stored before its inferences.
    await awaitConsumers(() => offsetsOf(log, WAREHOUSE), signal);
    const edition = { policy, generation: (head?.generation ?? 0) + 1, labelled_until: news.until };
    const job = { warehouse: await warehouse.locate(), edition, since, settings };
    const parts = await this.fit(job, signal);
    if (!(await isStillClean())) return null;
    if (parts.length === 0) this.fruitlessUntil = news.until;
    else await storeModel(log, write, parts, signal);
    return parts.at(-1) ?? null;
  }
}
