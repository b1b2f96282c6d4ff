import { spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { mkdir, open, rm, writeFile } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { CreateBucketCommand, PutObjectCommand } from '@aws-sdk/client-s3';
import { s3Client } from '../../libs/artifacts/bucket.js';
import type { S3Settings } from '../../libs/artifacts/settings.js';
import { findOrInstall } from '../conda.js';
import { freePorts } from '../free-ports.js';

const HOST = '127.0.0.1';
const START_TIMEOUT_MS = 120_000;

/** Each has an HTTP port and a gRPC port. */
const SERVERS = ['s3', 'master', 'volume', 'filer'];

const PRIVATE_AND_SMALL = [
  `-ip=${HOST}`,
  `-ip.bind=${HOST}`,
  '-master.telemetry=false',
  '-s3.port.iceberg=0',
  '-s3.iam=false',
  '-master.volumeSizeLimitMB=256',
  '-volume.max=64',
  '-volume.minFreeSpace=100MiB',
  // With no peers to hear from, it elects itself at once.
  '-master.peers=none',
];

export interface LocalS3 {
  /** For `artifacts.s3`. The bucket exists. */
  settings: S3Settings;
  stop(): Promise<void>;
}

/** Starts SeaweedFS on loopback, with its data and `weed.log` in `folder`. It is for tests. */
export async function startS3(options: { folder: string }): Promise<LocalS3> {
  const folder = resolve(options.folder);
  const weed = await findOrInstall('weed', 'seaweedfs');
  const ports = await freePorts(2 * SERVERS.length);
  const settings = {
    bucket: 'onpolicy',
    prefix: '',
    endpoint: `http://${HOST}:${ports[0]!}`,
    region: 'us-east-1',
    force_path_style: true,
    access_key_id: randomBytes(10).toString('hex').toUpperCase(),
    secret_access_key: randomBytes(20).toString('base64url'),
  };
  const credentials = [
    { accessKey: settings.access_key_id, secretKey: settings.secret_access_key },
  ];
  const identities = [{ name: 'onpolicy', credentials, actions: ['Admin'] }];
  await mkdir(folder, { recursive: true });
  await writeFile(join(folder, 's3.json'), JSON.stringify({ identities }));

  const args = [
    ...['server', '-s3', '-s3.config=s3.json', `-dir=${folder}`, ...PRIVATE_AND_SMALL],
    ...['-s3.localSocket=s3.sock', '-filer.localSocket=filer.sock'],
    ...SERVERS.flatMap((name, index) => [
      `-${name}.port=${ports[2 * index]!}`,
      `-${name}.port.grpc=${ports[2 * index + 1]!}`,
    ]),
  ];
  const log = await open(join(folder, 'weed.log'), 'w');
  // Nothing is inherited, so it finds neither the user's own settings nor their AWS keys.
  const server = spawn(weed, args, { cwd: folder, env: {}, stdio: ['ignore', log.fd, log.fd] });
  const isRunning = (): boolean => server.exitCode === null && server.signalCode === null;
  const kill = (): void => void server.kill('SIGKILL');
  const stop = async (): Promise<void> => {
    process.off('exit', kill);
    if (!isRunning()) return;
    kill();
    await once(server, 'exit');
    // No flag moves these sockets into the folder.
    for (const [index, name] of SERVERS.entries()) {
      await rm(`/tmp/seaweedfs-${name}-grpc-${ports[2 * index + 1]!}.sock`, { force: true });
    }
  };
  await once(server, 'spawn').finally(() => log.close());
  process.once('exit', kill);

  for (const deadline = Date.now() + START_TIMEOUT_MS; ;) {
    try {
      await prepareBucket(settings);
      return { settings, stop };
    } catch (cause) {
      if (!isRunning() || Date.now() > deadline) {
        await stop();
        throw new Error(`SeaweedFS did not start; see ${join(folder, 'weed.log')}`, { cause });
      }
    }
    await sleep(200);
  }
}

/** A new server takes one write, then holds the next until it is 15 s old. */
async function prepareBucket(settings: S3Settings): Promise<void> {
  const client = s3Client(settings);
  const { bucket: Bucket } = settings;
  try {
    await client.send(new CreateBucketCommand({ Bucket })).catch((error: unknown) => {
      if (!(error as Error).name.startsWith('BucketAlready')) throw error;
    });
    for (const Key of ['.ready-1', '.ready-2']) {
      await client.send(new PutObjectCommand({ Bucket, Key, Body: 'ready' }));
    }
  } finally {
    client.destroy();
  }
}
