// The secret finder's recall on generated secrets, and its findings and speed on folders of real text.
// node dist/load-tests/privacy/secrets.js [--show] FOLDER...
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { seededRandom } from '../../libs/model/random.js';
import { SecretFinder } from '../../libs/privacy/secrets.js';
import { fakeSecrets, spellings } from './fakes.js';

const TEXT = /\.(?:[cm]?[jt]sx?|py|md|txt|jsonl?|ndjson|ya?ml|csv|[ch]|cpp|sh)$/;
const ROUNDS = 200;

const finder = new SecretFinder();
const shows = process.argv.includes('--show');

function measureRecall(): void {
  const random = seededRandom(1);
  const counts = { by_shape: { hidden: 0, of: 0 }, by_place: { hidden: 0, of: 0 } };
  for (let round = 0; round < ROUNDS; round++) {
    for (const { kind, secret, text } of fakeSecrets(random)) {
      const count = counts[['password', 'authorization'].includes(kind) ? 'by_place' : 'by_shape'];
      for (const spelt of spellings(text)) {
        const left = finder.redact(spelt);
        const isHidden = !left.includes(secret.slice(0, 8)) && !left.includes(secret.slice(-8));
        count.of++;
        if (isHidden) count.hidden++;
        else if (shows && spelt === text) console.log(`missed: ${left}`);
      }
    }
  }
  console.log(counts);
}

function scan(folder: string): void {
  const total = { files: 0, flagged_files: 0, findings: 0, megabytes: 0 };
  let cpuMicroseconds = 0;
  for (const entry of readdirSync(folder, { recursive: true, withFileTypes: true })) {
    if (!entry.isFile() || !TEXT.test(entry.name)) continue;
    const bytes = readFileSync(join(entry.parentPath, entry.name));
    const text = bytes.toString();
    const before = process.cpuUsage();
    const found = finder.find(text);
    const { user, system } = process.cpuUsage(before);
    cpuMicroseconds += user + system;
    total.files++;
    total.flagged_files += Number(found.length > 0);
    total.findings += found.length;
    total.megabytes += bytes.length / 1e6;
    for (const { kind, start, end } of shows ? found : []) {
      const around = `${text.slice(Math.max(0, start - 30), start)}«${text.slice(start, end)}`;
      console.log(kind, JSON.stringify(around.slice(0, 90)));
    }
  }
  console.log(folder, { ...total, mb_per_second: (total.megabytes * 1e6) / cpuMicroseconds });
}

measureRecall();
for (const folder of process.argv.slice(2)) if (folder !== '--show') scan(folder);
