import { Command } from 'commander';
import { prefixOf } from '../../libs/access/ids.js';
import { changeKeys, keyFileOf, readKeys, type FiledKey } from '../../libs/access/key-file.js';
import { hashKey, newKey } from '../../libs/access/keys.js';
import { ROLES } from '../../libs/access/rule.js';
import { configuredKeys, keyName, keySettings } from '../../libs/access/settings.js';
import { InputError } from '../../libs/errors/errors.js';
import { hintFor, quote } from '../../libs/errors/spelling.js';
import { parseRequest } from '../../libs/history/requests.js';
import { configOf, type Configured } from './configured.js';
import { configured } from './options.js';
import { print, printJson, printTable } from './terminal.js';

interface Options extends Configured {
  json?: boolean;
}

interface CreateOptions extends Options {
  roles: string;
  scope?: string;
  save: boolean;
}

async function create(name: string, options: CreateOptions): Promise<void> {
  const key = newKey();
  const asked = { name, hash: hashKey(key), roles: options.roles, scope: options.scope };
  const stored = parseRequest(keySettings.extend({ name: keyName }), asked);
  const { hash, roles, scope = null } = stored;
  const file = options.save ? await save({ ...stored, created_at: now() }, options) : null;
  const conversation_prefix = scope && prefixOf(scope);
  if (options.json) {
    printJson({ name, key, hash, roles, scope, conversation_prefix, file });
    return;
  }
  const settings = `hash: "${hash}", roles: [${roles.join(', ')}]`;
  const lines = [
    key,
    '',
    `That is the key ${name}. It is not stored, and cannot be shown again.`,
    ...(scope ? [`Its conversations' ids will begin with ${prefixOf(scope)}`] : []),
    file
      ? `Its hash is in ${file}. For a pipeline that has another folder, configure:`
      : 'To let it in, configure:',
    '',
    'access:',
    '  keys:',
    `    ${name}: { ${settings}${scope ? `, scope: ${JSON.stringify(scope)}` : ''} }`,
  ];
  for (const line of lines) print(line);
}

const now = (): string => new Date().toISOString();

async function save(key: FiledKey, options: Options): Promise<string> {
  const { data, access } = configOf(options);
  await changeKeys(data, (keys) => {
    if ([...keys, ...configuredKeys(access)].some(({ name }) => name === key.name)) {
      throw new InputError(`there is a key ${key.name} already; revoke it, or choose another name`);
    }
    return [...keys, key];
  });
  return keyFileOf(data);
}

function list(options: Options): void {
  const { data, access } = configOf(options);
  const keys = [
    ...configuredKeys(access).map((key) => ({ ...key, from: 'access.keys', created_at: null })),
    ...readKeys(data).map((key) => ({ ...key, from: keyFileOf(data) })),
  ].map((key) => ({ ...key, scope: key.scope ?? null }));
  if (options.json) printJson(keys);
  else if (keys.length === 0) print('There are no keys. `onpolicy keys create` makes one.');
  else {
    printTable(
      ['name', 'roles', 'scope', 'created', 'from'],
      keys.map((key) => [
        key.name,
        key.roles.join(),
        key.scope ?? '',
        key.created_at ?? '',
        key.from,
      ]),
    );
  }
}

async function revoke(name: string, options: Options): Promise<void> {
  const { data, access } = configOf(options);
  const filed = readKeys(data);
  const hash = filed.find((key) => key.name === name)?.hash;
  if (hash) await changeKeys(data, (keys) => keys.filter((key) => key.hash !== hash));
  const kept = configuredKeys(access).find((key) => key.name === name || key.hash === hash);
  if (kept) {
    throw new InputError(
      `the key is in the configuration: remove access.keys.${kept.name}, and restart`,
    );
  }
  if (!hash) {
    const names = filed.map((key) => key.name);
    throw new InputError(`${keyFileOf(data)} has no key ${quote(name)}; ${hintFor(name, names)}`);
  }
  if (options.json) printJson({ name, revoked: true });
  else print(`Revoked ${name}.`);
}

export function keysCommand(): Command {
  const command = (name: string, description: string): Command =>
    configured(name).description(description).option('--json', 'print JSON');
  return new Command('keys')
    .description('create, list and revoke the keys that callers need on a network')
    .addCommand(
      command('create', 'make a key, and print it once')
        .argument('<name>', 'whose it is')
        .requiredOption('--roles <roles>', `some of ${ROLES.join(',')}`)
        .option('--scope <scope>', 'the one scope that it can write and read')
        .option('--no-save', 'leave the data folder alone, for a hash that goes in the settings')
        .action(create),
    )
    .addCommand(command('list', 'show each key, but for its secret').action(list))
    .addCommand(
      command('revoke', 'refuse a key from now on, and end its open requests')
        .argument('<name>')
        .action(revoke),
    );
}
