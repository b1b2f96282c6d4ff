// Reads each part of the public surface from the code that serves it.
import { readFileSync } from 'node:fs';
import type { Command } from 'commander';
import { z } from 'zod';
import { configSchema } from '../../libs/config/config.js';
import { TOPICS } from '../../libs/log/topics.js';
import { recordShape } from '../../libs/openapi/avro.js';
import { openApiDocument } from '../../libs/openapi/document.js';
import { packagePath } from '../../libs/package/paths.js';
import { schemas, topicsOf } from '../../libs/records/schemas.js';
import { EmbeddedWarehouse } from '../../libs/warehouse/embedded.js';
import { select } from '../../libs/warehouse/select.js';
import { commandsFor } from '../../services/cli/commands.js';
import { judgeMetrics } from '../../services/judge/metrics.js';
import { Metrics } from '../../services/runtime/metrics.js';
import { migratedFolder } from '../scratch.js';
import { promise, type Surface } from './promises.js';
import { sdkShapes } from './sdk-shapes.js';
import { describer, type Shape } from './shapes.js';

type Content = Record<string, { schema: Shape }>;

interface Operation {
  operationId: string;
  parameters: { name: string; in: string; required: boolean; schema: Shape }[];
  requestBody?: { content: Content };
  responses: Record<string, { content?: Content; headers?: Content }>;
}

interface Document {
  paths: Record<string, Record<string, Operation>>;
  components: { schemas: Record<string, Shape> };
}

const choicesOf = (choices?: string[]) => ({
  offers: ['takes string', ...(choices ?? []).map((choice) => `takes "${choice}"`)],
  demands: choices ? ['string: listed'] : [],
});

function addCommand(surface: Surface, command: Command, parent = ''): void {
  const subject = `${parent}${command.name()}`;
  const { options, registeredArguments } = command;
  promise(surface, subject, {
    offers: command.aliases().map((alias) => `alias ${alias}`),
    demands: [
      ...options.filter(({ mandatory }) => mandatory).map(({ long }) => `needs ${long}`),
      ...registeredArguments.flatMap(({ required }, at) => (required ? `needs #${at + 1}` : [])),
    ],
  });
  for (const { long, short, required, optional, variadic, argChoices, defaultValue } of options) {
    const flag = `${subject} ${long ?? short}`;
    if (required || optional) promise(surface, flag, choicesOf(argChoices));
    const offers = [
      short && `alias ${short}`,
      !required && 'stands alone',
      variadic && 'takes several',
      defaultValue !== undefined && `default ${JSON.stringify(defaultValue)}`,
    ];
    promise(surface, flag, { offers: offers.filter((offer) => typeof offer === 'string') });
  }
  for (const [at, { variadic, argChoices }] of registeredArguments.entries()) {
    promise(surface, `${subject} #${at + 1}`, choicesOf(argChoices));
    if (variadic) promise(surface, `${subject} #${at + 1}`, { offers: ['takes several'] });
  }
  for (const beneath of command.commands) addCommand(surface, beneath, `${subject} `);
}

async function commands(surface: Surface): Promise<void> {
  for (const command of await commandsFor()) addCommand(surface, command);
}

/** The events that `POST /v1/events` takes are among its shapes. */
function routes(surface: Surface): void {
  const { paths, components } = JSON.parse(JSON.stringify(openApiDocument())) as Document;
  const describe = describer(surface, (name) => components.schemas[name]!, 'shape');
  for (const [path, methods] of Object.entries(paths)) {
    for (const [method, operation] of Object.entries(methods)) {
      const { operationId, parameters, requestBody, responses } = operation;
      const route = `${path} ${method.toUpperCase()}`;
      promise(surface, route, {
        offers: [`id ${operationId}`, ...Object.keys(responses).map((code) => `answers ${code}`)],
        demands: parameters.filter(({ required }) => required).map(({ name }) => `needs ${name}`),
      });
      for (const { name, in: place, schema } of parameters) {
        describe(`${route} ${place} ${name}`, schema, 'sent');
      }
      for (const [type, { schema }] of Object.entries(requestBody?.content ?? {})) {
        describe(`${route} body ${type}`, schema, 'sent');
      }
      for (const [code, { content, headers }] of Object.entries(responses)) {
        for (const [name, { schema }] of Object.entries({ ...content, ...headers })) {
          describe(`${route} ${code} ${name}`, schema, 'given');
        }
      }
    }
  }
}

function topics(surface: Surface): void {
  for (const [topic, { partitioned, expires }] of Object.entries(TOPICS)) {
    const held = schemas.filter((schema) => topicsOf(schema).includes(topic));
    promise(surface, `topic ${topic}`, {
      offers: [
        partitioned ? 'partitioned' : 'one partition',
        ...held.map(({ name }) => `holds ${name}`),
      ],
      demands: expires ? ['expires'] : [],
    });
  }
  const describe = describer(surface, () => ({}), 'record');
  for (const schema of schemas) {
    describe(`record ${schema.namespace}.${schema.name}`, recordShape(schema, 'given'), 'given');
  }
}

/** Those that the manual lists. The others are their inner workings. */
async function views(surface: Surface): Promise<void> {
  const listing = /^## Views$[^]*?^## /m.exec(readFileSync(packagePath('docs/sql.md'), 'utf8'))![0];
  const isPublic = (view: string) => listing.includes(`\n| \`${view}\` `);
  const warehouse = new EmbeddedWarehouse(migratedFolder());
  try {
    const columns = await select<{ table: string; name: string; type: string }>(
      await warehouse.client(),
      `SELECT table, name, type FROM system.columns WHERE database = currentDatabase()`,
    );
    for (const { table, name, type } of columns.filter(({ table }) => isPublic(table))) {
      // How a string is stored makes no difference to a query.
      const plain = type.replace(/LowCardinality\((String|Nullable\(String\))\)/g, '$1');
      promise(surface, `${table}.${name}`, { offers: [`is ${plain.replace(/\s+/g, ' ')}`] });
    }
  } finally {
    await warehouse.close();
  }
}

function configuration(surface: Surface): void {
  const shape = z.toJSONSchema(configSchema, { io: 'input', unrepresentable: 'any' });
  const named = (name: string) => shape.$defs![name] as Shape;
  describer(surface, named, 'shape')('config', shape as Shape, 'sent');
}

function sdk(surface: Surface): void {
  const { values, types } = sdkShapes();
  const describe = describer(surface, (name) => types[name]!, 'type');
  for (const name of Object.keys(types)) promise(surface, `export type ${name}`);
  for (const [name, shape] of Object.entries(values)) describe(`export ${name}`, shape, 'given');
}

function metrics(surface: Surface): void {
  const { registry } = new Metrics();
  judgeMetrics(registry);
  for (const metric of registry.getMetricsAsArray()) {
    const { name, type, labelNames } = metric as typeof metric & { labelNames: string[] };
    if (!name.startsWith('onpolicy_')) continue;
    promise(surface, name, { offers: [`is ${type}`, ...labelNames.map((by) => `by ${by}`)] });
  }
}

/** By the name of its file in `surface/`. */
export const PARTS: Record<string, (surface: Surface) => void | Promise<void>> = {
  commands,
  configuration,
  metrics,
  routes,
  sdk,
  topics,
  views,
};
