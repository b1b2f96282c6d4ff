import type { Command } from 'commander';
import { InputError } from '../../libs/errors/errors.js';
import { visiting } from './options.js';
import { print, printJson } from './terminal.js';
import { visit, type Target } from './visit.js';

interface Options extends Target {
  policy?: string;
  model?: string;
  reason: string;
  json?: boolean;
}

function propose(checkpoint: string, url: string, options: Options): Promise<void> {
  return visit(options, 'read', async ({ client, running }) => {
    if (!running) throw new InputError('only a running pipeline takes a proposal; start it first');
    const { policies } = await client.status();
    const releasing = policies.filter(({ mode }) => mode === 'release').map(({ name }) => name);
    const policy = options.policy ?? (releasing.length === 1 ? releasing[0] : undefined);
    if (policy === undefined) {
      throw new InputError(
        releasing.length === 0
          ? 'no policy has the mode release'
          : `say which policy it is for: --policy ${releasing.join(' or ')}`,
      );
    }
    const { model, reason, json } = options;
    const event = await client.propose(policy, { checkpoint, url, model, reason });
    if (json) printJson(event);
    else {
      print(
        `Proposed ${checkpoint} for ${policy}, at ${event.url}. It becomes the candidate ` +
          'after any that is under way; `onpolicy status` follows it.',
      );
    }
  });
}

export function proposeCommand(): Command {
  return visiting('propose')
    .description('make a model that is deployed elsewhere a candidate')
    .argument('<name>', 'a new name for it, as a checkpoint')
    .argument('<address>', 'its OpenAI-compatible server')
    .option('--policy <name>', 'default: the only one whose mode is release')
    .option('--model <name>', 'its name on that server (default: the first that is listed)')
    .option('--reason <text>', 'kept with the event', 'proposed from the command line')
    .option('--json', 'print JSON')
    .action(propose);
}
