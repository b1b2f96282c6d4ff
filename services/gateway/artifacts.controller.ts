import { createReadStream } from 'node:fs';
import { stat } from 'node:fs/promises';
import { join } from 'node:path';
import {
  Controller,
  Get,
  GoneException,
  HttpCode,
  Inject,
  NotFoundException,
  Param,
  PayloadTooLargeException,
  Post,
  Req,
  StreamableFile,
} from '@nestjs/common';
import { RouteConfig } from '@nestjs/platform-fastify';
import type { FastifyRequest } from 'fastify';
import { Artifacts, type Artifact } from '../../libs/artifacts/artifacts.js';
import { partsOf } from '../../libs/artifacts/files.js';
import { isExpired } from '../../libs/artifacts/pruning.js';
import type { Config } from '../../libs/config/config.js';
import { InputError } from '../../libs/errors/errors.js';
import { quote } from '../../libs/errors/spelling.js';
import { tombstonesOf } from '../../libs/forgetting/tombstones.js';
import { parseRequest } from '../../libs/history/requests.js';
import type { Log } from '../../libs/log/log.js';
import { MAX_UPLOAD_BYTES, receive, sizeOf, uploadRequest } from '../../libs/publishing/upload.js';
import type { BatchSealed } from '../../libs/records/types.js';
import { Releases } from '../../libs/release/releases.js';
import { forgottenUris } from '../../libs/retention/unwanted.js';
import { AllowOwnPolicy } from '../runtime/allow.js';
import type { OwnProtocol } from '../runtime/http.js';
import { CONFIG, LOG } from '../runtime/tokens.js';
import { AnswersService } from './answers.service.js';
import { fromLog, fromStore } from './outages.js';

/** An upload may take any time, but may not stand still for longer than this. */
const IDLE_MS = 60_000;

/** For trainers that cannot reach the store. It serves only what an event names, and takes no path. */
@Controller('v1/policies/:name')
export class ArtifactsController {
  constructor(
    @Inject(CONFIG) private readonly config: Config,
    @Inject(LOG) private readonly log: Log,
    private readonly answers: AnswersService,
    private readonly releases: Releases,
    private readonly artifacts: Artifacts,
  ) {}

  @Get('batches/:batch_id')
  @AllowOwnPolicy('train')
  async batch(@Param('name') name: string, @Param('batch_id') id: string): Promise<StreamableFile> {
    const { sealed } = await this.answers.find(name, id);
    const { forgettings } = tombstonesOf(this.log);
    if (forgottenUris(forgettings, this.releases.batches).includes(sealed.uri)) {
      throw new GoneException(`${id} was deleted: it held episodes that were forgotten`);
    }
    return send(await this.pathOf(sealed, sealed), 'application/vnd.apache.parquet');
  }

  @Post('batches/:batch_id/upload')
  @AllowOwnPolicy('train')
  @HttpCode(200)
  @RouteConfig({ streamedBody: true } satisfies OwnProtocol)
  async upload(
    @Param('name') name: string,
    @Param('batch_id') id: string,
    @Req() { query, raw }: FastifyRequest,
  ): Promise<Artifact> {
    const upload = parseRequest(uploadRequest, query);
    if (sizeOf(upload) > MAX_UPLOAD_BYTES) {
      throw new PayloadTooLargeException(
        `an upload may hold ${MAX_UPLOAD_BYTES / 2 ** 30} GiB; write a larger one into the store`,
      );
    }
    const checkpoint = this.answers.requireOpen(await this.answers.find(name, id));
    const write = async (folder: string): Promise<void> => {
      const { socket } = raw;
      const usual = socket.timeout ?? 0;
      socket.setTimeout(IDLE_MS);
      try {
        await receive(upload, raw.iterator({ destroyOnReturn: false }), folder);
      } finally {
        socket.setTimeout(usual);
        // Most clients read no reply before they have sent everything.
        raw.resume();
      }
    };
    const [artifact] = await fromStore(this.artifacts.put(`${name}/${checkpoint}`, write));
    return artifact;
  }

  @Get('checkpoints/:checkpoint/files')
  @AllowOwnPolicy('train')
  async files(@Param('name') name: string, @Param('checkpoint') id: string): Promise<object> {
    const folder = await this.folderOf(name, id);
    const describe = async (file: string): Promise<object> => ({
      name: file,
      bytes: (await stat(join(folder, file))).size,
    });
    return { files: await Promise.all((await partsOf(folder)).map(describe)) };
  }

  @Get('checkpoints/:checkpoint/files/:file')
  @AllowOwnPolicy('train')
  async file(
    @Param('name') name: string,
    @Param('checkpoint') id: string,
    @Param('file') file: string,
  ): Promise<StreamableFile> {
    const folder = await this.folderOf(name, id);
    if (!(await partsOf(folder)).includes(file)) {
      throw new NotFoundException(`${id} has no file ${quote(file)}`);
    }
    return send(join(folder, file), 'application/octet-stream');
  }

  private async folderOf(policy: string, checkpoint: string): Promise<string> {
    await fromLog(() => this.releases.catchUp());
    const published = this.releases.batches.checkpoint(policy, checkpoint);
    const batch = published && this.releases.batches.batch(published.policy, published.batch_id);
    if (batch) return this.pathOf(published, batch.sealed);
    throw new NotFoundException(
      `the policy ${quote(policy)} has published no ${quote(checkpoint)}`,
    );
  }

  private pathOf(artifact: Artifact, sealed: BatchSealed): Promise<string> {
    return fromStore(this.artifacts.get(artifact)).catch((error: unknown) => {
      if (!(error instanceof InputError)) throw error;
      const isOld = isExpired(sealed, this.config.artifacts, Date.now());
      const note = '; it is older than artifacts.retention, after which artifacts are pruned';
      throw new GoneException(error.message + (isOld ? note : ''));
    });
  }
}

async function send(path: string, type: string): Promise<StreamableFile> {
  const { size: length } = await stat(path);
  return new StreamableFile(createReadStream(path), { type, length });
}
