import { statSync } from 'node:fs';
import { describeError } from '../errors/errors.js';
import { keyFileOf, readKeys } from './key-file.js';
import { hashKey, isSameHash, type StoredKey } from './keys.js';
import { hasPass } from './passes.js';

export interface KeyFolder {
  data: string;
  /** Told once for each change of the file that leaves it unreadable. */
  onFault(message: string): void;
}

/** The keys that a listener knows: those that it was given, and those now in its data folder. */
export class Keyring {
  private filed: StoredKey[] = [];
  private version = '';

  /** Throws if the folder's file of keys cannot be read. */
  constructor(
    private readonly given: readonly StoredKey[] = [],
    private readonly folder?: KeyFolder,
  ) {
    if (!folder) return;
    this.version = versionOf(folder.data);
    this.filed = readKeys(folder.data);
  }

  get isEmpty(): boolean {
    return this.given.length + this.filed.length === 0;
  }

  find(key: string): StoredKey | undefined {
    return this.withHash(hashKey(key));
  }

  /** It looks at the file each time, so a key works, and stops working, as its command ends. */
  withHash(hash: string): StoredKey | undefined {
    this.refresh();
    const matches = (key: StoredKey): boolean => isSameHash(key.hash, hash);
    const found = this.given.find(matches) ?? this.filed.find(matches);
    if (found || !this.folder || !hasPass(this.folder.data, hash)) return found;
    return { name: '(local)', roles: ['admin'], hash };
  }

  private refresh(): void {
    if (!this.folder) return;
    const version = versionOf(this.folder.data);
    if (version === this.version) return;
    this.version = version;
    try {
      this.filed = readKeys(this.folder.data);
    } catch (error) {
      // The change may have been meant to revoke one.
      this.filed = [];
      this.folder.onFault(`${describeError(error)}. Until then its keys are refused`);
    }
  }
}

function versionOf(data: string): string {
  try {
    const found = statSync(keyFileOf(data), { throwIfNoEntry: false });
    return found ? `${found.ino} ${found.size} ${found.ctimeMs}` : 'absent';
  } catch {
    return 'unreadable';
  }
}
