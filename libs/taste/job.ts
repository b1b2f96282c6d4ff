import type { TasteModel } from '../records/types.js';
import type { WarehouseSettings } from '../warehouse/settings.js';
import { connect } from '../warehouse/warehouse.js';
import { readFeedback } from './feedback.js';
import { learn, type Edition } from './learn.js';
import type { TasteSettings } from './settings.js';

export interface FitJob {
  warehouse: WarehouseSettings;
  edition: Edition;
  since: number;
  settings: TasteSettings;
}

export async function fitJob({
  warehouse,
  edition,
  since,
  settings,
}: FitJob): Promise<TasteModel[]> {
  const client = connect(warehouse);
  const feedback = await readFeedback(client, { policy: edition.policy, since }, settings).finally(
    () => client.close(),
  );
  return learn(feedback, edition, settings.max_user_share);
}
