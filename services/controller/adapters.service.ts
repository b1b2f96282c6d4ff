import { Inject, Injectable, type OnModuleInit } from '@nestjs/common';
import { Artifacts } from '../../libs/artifacts/artifacts.js';
import type { Config } from '../../libs/config/config.js';
import { InputError } from '../../libs/errors/errors.js';
import { pause } from '../../libs/processes/pause.js';
import type { CheckpointPublished } from '../../libs/records/types.js';
import { isTrained } from '../../libs/release/release.js';
import { Releases } from '../../libs/release/releases.js';
import { ModelServer } from '../../libs/serving/model-server.js';
import { Jobs } from '../runtime/jobs.js';
import { CONFIG } from '../runtime/tokens.js';

/** A server that was restarted has forgotten its adapters. */
const RECONCILE_MS = 1000;

/**
 * Keeps each policy's live checkpoint on the model server, and its parent for the episodes that
 * began on it.
 */
@Injectable()
export class AdaptersService implements OnModuleInit {
  constructor(
    @Inject(CONFIG) private readonly config: Config,
    @Inject(ModelServer) private readonly server: ModelServer | null,
    private readonly releases: Releases,
    private readonly artifacts: Artifacts,
    private readonly jobs: Jobs,
  ) {}

  /** The first pass comes before the gateway listens, so that a restart fails no request. */
  async onModuleInit(): Promise<void> {
    const { server } = this;
    if (!server) return;
    await this.reconcile(server).catch((error: unknown) => {
      // A server that is not up yet is left to the job.
      if (error instanceof InputError) throw error;
    });
    this.jobs.repeat('adapters', async (signal) => {
      await pause(RECONCILE_MS, signal);
      if (!signal.aborted) await this.reconcile(server);
    });
  }

  /** It decides nothing, so a standby does it too. */
  private async reconcile(server: ModelServer): Promise<void> {
    await this.releases.catchUp();
    const lineages = [...this.config.policies.keys()].map((name) =>
      this.releases.of(name).lineage.filter(isTrained),
    );
    const [recent, old] = [
      lineages.flatMap((l) => l.slice(-2)),
      lineages.flatMap((l) => l.slice(0, -2)),
    ];
    if (recent.length === 0) return;
    for (const published of recent) await this.load(published);
    const loaded = await server.loadedNames();
    for (const { checkpoint } of old)
      if (loaded.includes(checkpoint)) await server.unload(checkpoint);
  }

  /** Throws an `InputError` if the checkpoint can never serve here. */
  async load(published: CheckpointPublished): Promise<void> {
    const { checkpoint, base_model, base_revision } = published;
    if (!this.server) throw new Error(`${checkpoint} cannot be promoted while no sampler runs`);
    if (base_revision !== this.server.model?.revision) {
      throw new InputError(
        `${checkpoint} was trained on ${base_model} (${base_revision.slice(0, 12)}), which is not ` +
          'the model given. Start with that model, or use a new data folder.',
      );
    }
    if ((await this.server.loadedNames()).includes(checkpoint)) return;
    await this.server.load(checkpoint, await this.artifacts.get(published));
  }
}
