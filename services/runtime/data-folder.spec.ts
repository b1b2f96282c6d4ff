import { expect, it } from '@jest/globals';
import { loadConfig } from '../../libs/config/load.js';
import { LmdbLog } from '../../libs/log/lmdb-log.js';
import { mayMount, smallDisk } from '../../test/faults.js';
import { LONG } from '../../test/long.js';
import { logFolder, requireRoom } from './data-folder.js';

(LONG && mayMount() ? it : it.skip)(
  "a nearly full disk has no room for new episodes, but takes a judge's verdict",
  async () => {
    const disk = smallDisk(16)!;
    const config = loadConfig({ flags: { data: disk.folder } });
    const log = await LmdbLog.open({ folder: logFolder(config) });
    try {
      requireRoom(config);
      disk.fill(0.2);
      expect(() => requireRoom(config)).toThrow('0.2 MB are free, and new events need 0.3 MB');
      await log.append([{ topic: 'usage', key: 'c', value: Buffer.from('verdict') }]);
      expect(await log.read('usage', 0, 0)).toHaveLength(1);
    } finally {
      await log.close().finally(disk.unmount);
    }
  },
);
