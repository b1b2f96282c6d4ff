// One data folder meets each fault in turn, and must have every acknowledged episode after each.
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, it } from '@jest/globals';
import { seededRandom } from '../libs/model/random.js';
import { holderOf } from '../libs/processes/folder-lock.js';
import { EmbeddedWarehouse } from '../libs/warehouse/embedded.js';
import { checkLedger } from '../load-tests/kills/ledger.js';
import { completion } from './events.js';
import { eventually } from './eventually.js';
import { limitFiles, mayMount, onLinux, smallDisk, startVictim, type Victim } from './faults.js';
import { LONG, onRequest } from './long.js';
import { needing } from './programs.js';
import { quoting } from './raters.js';
import { migratedFolder, scratchFolder } from './scratch.js';

let victim: Victim;
let data: string;
let sent = 0;
const acknowledged = new Map<string, number>();

async function begin(folder: string): Promise<void> {
  acknowledged.clear();
  migratedFolder(join((data = folder), 'warehouse'));
  const taste = { every: '1s', min_new_labels: 60 };
  victim = await startVictim({ data, policies: { ide: { reward: 'tab', taste } } });
}

/** Posts ten episodes, whose rewards are due only if the answer is a 202. */
async function post(fields: object = {}): Promise<[status: number, body: string]> {
  const random = seededRandom('texts', sent);
  const episodes = Array.from({ length: 10 }, () => ({
    id: `e${sent}`,
    isLiked: sent++ % 2 === 0,
  }));
  const events = episodes.flatMap(({ id, isLiked }) =>
    completion(id, isLiked ? 'accepted' : 'rejected', {
      ...{ user_id: id, completion_text: quoting(isLiked, random), ...fields },
    }),
  );
  const body = JSON.stringify(events);
  const response = await fetch(`${victim.url}/v1/events`, { method: 'POST', body });
  if (response.status === 202) {
    for (const { id, isLiked } of episodes) acknowledged.set(id, isLiked ? 0.75 : -0.25);
  }
  return [response.status, await response.text()];
}

/** More than a socket's buffers hold, so that an insert can fail while it is being sent. */
const LARGE = { prompt_text: 'x = 1\n'.repeat(20_000) };

async function expectRecovery(): Promise<void> {
  expect((await post())[0]).toBe(202);
  await checkLedger(victim.client, acknowledged);
}

onLinux('a pipeline', () => {
  beforeAll(() => begin(scratchFolder()));
  afterAll(() => victim.stop());

  it('starts its ClickHouse again', async () => {
    await post();
    process.kill(victim.pidOf('chdb-endpoint'), 'SIGKILL');
    await victim.says(/the ClickHouse process ended \(SIGKILL\)/);
    await expectRecovery();
  });

  needing('prlimit').it('waits while the warehouse cannot write', async () => {
    const engine = victim.pidOf('chdb-endpoint');
    limitFiles(engine, 1000);
    expect((await post(LARGE))[0]).toBe(202);
    await victim.says(/("job":"warehouse usage".*"EFBIG: file too large[^]*){2}/);
    limitFiles(engine, 'unlimited');
    await expectRecovery();
  });

  needing('prlimit').it('refuses events while its log cannot grow', async () => {
    limitFiles(victim.child.pid!, statSync(join(data, 'log', 'data.mdb')).size);
    await eventually(async () => {
      expect(await Promise.all([post(), post(LARGE), post()])).toContainEqual([
        503,
        expect.stringMatching(/could not be written.*(File too large|reached its limit)/),
      ]);
    });
    limitFiles(victim.child.pid!, 'unlimited');
    await expectRecovery();
  });

  it('fits a reward model again whose process died', async () => {
    victim.doom('taste');
    for (let round = 0; round < 8; round++) await post({ policy: 'ide' });
    await victim.says(/not fitted: the reward model process ended \(SIGKILL\)/);
    await victim.says(/"msg":"fitted /);
  });

  it('is restored elsewhere from a snapshot, taken while it was frozen and held its folder', async () => {
    await post();
    const [family, copy] = [victim.family(), join(scratchFolder(), 'copy')];
    for (const pid of family) process.kill(pid, 'SIGSTOP');
    try {
      await expect(holderOf(data)).rejects.toThrow('in use by a process that does not answer');
      execFileSync('cp', ['-a', data, copy]);
    } finally {
      for (const pid of family) process.kill(pid, 'SIGCONT');
    }
    await victim.stop();
    await eventually(() => rmSync(data, { recursive: true }));
    victim = await startVictim({ data: (data = copy) });
    await expectRecovery();
  });

  it("ends with its stages' thread, and is restored from an archive of its folder", async () => {
    await post();
    victim.doom('thread');
    const [code, signal] = (await once(victim.child, 'close')) as unknown[];
    expect([1, 'SIGKILL']).toContain(code ?? signal);
    expect(victim.logs()).toMatch(/"fatal".*the stages' thread failed: Error: sabotaged/);
    await victim.stop();
    const [archive, restored] = [join(scratchFolder(), 'backup.tar'), scratchFolder()];
    await eventually(() => execFileSync('tar', ['-cf', archive, '-C', data, '.']));
    rmSync(data, { recursive: true });
    execFileSync('tar', ['-xf', archive, '-C', restored]);
    victim = await startVictim({ data: (data = restored) });
    await expectRecovery();
  });

  onRequest("keeps its warehouse from a process that cannot see the folder's lock", async () => {
    const intruder = new EmbeddedWarehouse(join(data, 'warehouse'));
    await expect(intruder.client()).rejects.toMatchObject({
      cause: { message: expect.stringContaining('in use by a process that this one cannot see') },
    });
    await expectRecovery();
  });
});

(LONG && mayMount() ? describe : describe.skip)('a pipeline on a disk that fills', () => {
  let disk: NonNullable<ReturnType<typeof smallDisk>>;
  beforeAll(() => begin((disk = smallDisk(96)!).folder));
  afterAll(() => victim.stop().finally(() => disk.unmount()));

  const full = expect.stringMatching(/the disk that holds .* is full/);
  const ready = async () => {
    const response = await fetch(`${victim.url}/ready`);
    return [response.status, await response.text()];
  };

  it('refuses events, says why, and goes on once there is room', async () => {
    await Promise.all([post(LARGE), post(LARGE), post()]);
    disk.fill();
    expect([await post(), await ready()]).toEqual([
      [503, full],
      [503, full],
    ]);
    expect(await victim.client.doctor()).toContainEqual(
      expect.objectContaining({ level: 'error', subject: `disk of ${data}` }),
    );
    disk.free();
    await expectRecovery();
    expect((await ready())[0]).toBe(200);
  });

  it('does not start without room, and loses nothing by trying', async () => {
    await post(LARGE);
    await victim.stop();
    disk.fill();
    await expect(startVictim({ data })).rejects.toThrow(/there is no room to start in/);
    disk.free();
    victim = await startVictim({ data });
    await expectRecovery();
  });

  it('finishes what it took, when it has filled the disk itself', async () => {
    await eventually(async () => expect(await post(LARGE)).toEqual([503, full]));
    execFileSync('mount', ['-o', 'remount,size=512m', disk.folder]);
    await expectRecovery();
  });
});
