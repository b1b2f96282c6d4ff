// Once, before the workers start: two of them must not install into one folder.
import { torchPython } from '../dist/infra/torch.js';

export default async function installTorch() {
  await torchPython();
}
