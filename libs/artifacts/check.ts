import { constants } from 'node:fs';
import { access, mkdtemp, readFile, rm, stat, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import type { Finding } from '../doctor/finding.js';
import { describeError, errorCode } from '../errors/errors.js';
import { withDeadline } from '../processes/deadline.js';
import type { Bucket } from './bucket.js';
import type { ArtifactSettings, S3Settings } from './settings.js';

/** Always the same object, so that checks leave nothing to pile up and need no right to delete. */
const PROBE = { uri: '.doctor', text: 'Written by onpolicy doctor. It is safe to delete.\n' };

const KEYS = 'check artifacts.s3.access_key_id and secret_access_key';
const REGION = "set artifacts.s3.region to the bucket's region";

/** By the name of the SDK's error. */
const REMEDIES: Record<string, string> = {
  NoSuchBucket: 'create the bucket, or correct artifacts.s3.bucket',
  InvalidAccessKeyId: KEYS,
  SignatureDoesNotMatch: KEYS,
  CredentialsProviderError: 'set artifacts.s3.access_key_id and secret_access_key, or give a role',
  AccessDenied: 'allow these credentials s3:PutObject, s3:GetObject and s3:ListBucket',
  PermanentRedirect: REGION,
  AuthorizationHeaderMalformed: REGION,
};

/** Tries the folder and the bucket. It never throws, and gives up on either after `timeoutMs`. */
export function checkArtifacts(
  { folder, s3 }: ArtifactSettings,
  timeoutMs = 10_000,
): Promise<Finding[]> {
  const bucketChecks = s3 ? [checkBucket(s3, timeoutMs)] : [];
  return Promise.all([checkFolder(resolve(folder), timeoutMs), ...bucketChecks]);
}

async function checkFolder(folder: string, timeoutMs: number): Promise<Finding> {
  const subject = `artifacts folder ${folder}`;
  try {
    await withDeadline(assertWritable(folder), timeoutMs, 'the file system');
    return { level: 'ok', subject, message: 'can be written' };
  } catch (error) {
    const remedy = 'set artifacts.folder to a folder that this user can write';
    return { level: 'error', subject, message: `${describeError(error)}; ${remedy}` };
  }
}

/** Creates nothing: a folder made here might belong to another user than the services'. */
async function assertWritable(folder: string): Promise<void> {
  try {
    if (!(await stat(folder)).isDirectory()) throw new Error(`${folder} is not a folder`);
    await access(folder, constants.R_OK | constants.W_OK | constants.X_OK);
  } catch (error) {
    if (errorCode(error) !== 'ENOENT' || dirname(folder) === folder) throw error;
    await assertWritable(dirname(folder));
  }
}

async function checkBucket(s3: S3Settings, timeoutMs: number): Promise<Finding> {
  const subject = `artifacts bucket ${s3.bucket}`;
  let bucket: Bucket | undefined;
  try {
    const { Bucket } = await import('./bucket.js');
    bucket = new Bucket(s3);
    await withDeadline(roundTrip(bucket), timeoutMs, 'the store');
    return { level: 'ok', subject, message: 'can be written, listed and read' };
  } catch (error) {
    const name = (error as { cause?: { name?: string } }).cause?.name ?? '';
    const remedy = REMEDIES[name] ?? 'check artifacts.s3.endpoint, region and force_path_style';
    // Some stores quote the request's credentials in their errors.
    const message = [s3.access_key_id, s3.secret_access_key].reduce<string>(
      (text, secret) => (secret ? text.replaceAll(secret, '***') : text),
      describeError(error).replace(/\.$/, ''),
    );
    return { level: 'error', subject, message: `${message}; ${remedy}` };
  } finally {
    bucket?.close();
  }
}

async function roundTrip(bucket: Bucket): Promise<void> {
  const scratch = await mkdtemp(join(tmpdir(), 'onpolicy-doctor-'));
  const [sent, received] = [join(scratch, 'sent'), join(scratch, 'received')];
  try {
    await writeFile(sent, PROBE.text);
    await bucket.upload(PROBE.uri, sent);
    await bucket.download(PROBE.uri, received);
    if ((await readFile(received, 'utf8').catch(() => null)) !== PROBE.text) {
      throw new Error(`${bucket.addressOf(PROBE.uri)} did not come back as it was written`);
    }
  } finally {
    await rm(scratch, { recursive: true, force: true });
  }
}
