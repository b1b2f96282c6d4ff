import { readFileSync } from 'node:fs';
import { packagePath } from '../package/paths.js';
import { COMPONENTS } from './components.js';
import { operationOf, type Routes } from './route.js';
import { canary } from './routes/canary.js';
import { consoleRoutes } from './routes/console.js';
import { conventions } from './routes/conventions.js';
import { events } from './routes/events.js';
import { forgetting } from './routes/forgetting.js';
import { history } from './routes/history.js';
import { operations } from './routes/operations.js';
import { operators } from './routes/operators.js';
import { registry } from './routes/registry.js';
import { scopeAdapters } from './routes/scope-adapters.js';
import { serving } from './routes/serving.js';
import { streams } from './routes/streams.js';
import { taste } from './routes/taste.js';
import { trainers } from './routes/trainers.js';
import { SECURITY_SCHEMES } from './security.js';

/** By tag. A new route needs an entry in one of these: a test compares them with the gateway. */
const ROUTES: Record<string, Routes> = {
  events,
  serving,
  streams,
  trainers,
  canary,
  scope_adapters: scopeAdapters,
  conventions,
  history,
  taste,
  operators,
  forgetting,
  operations,
  registry,
  console: consoleRoutes,
};

/** The gateway's API, in OpenAPI 3.1. */
export function openApiDocument(): object {
  const { version, description, license } = JSON.parse(
    readFileSync(packagePath('package.json'), 'utf8'),
  ) as Record<string, string>;
  const paths: Record<string, Record<string, object>> = {};
  for (const [tag, routes] of Object.entries(ROUTES)) {
    for (const [key, route] of Object.entries(routes)) {
      const [method, path] = key.split(' ') as [string, string];
      (paths[path] ??= {})[method.toLowerCase()] = operationOf(path, route, tag);
    }
  }
  return {
    openapi: '3.1.0',
    info: {
      title: 'onpolicy',
      version,
      description,
      license: { name: license, identifier: license },
    },
    tags: Object.keys(ROUTES).map((name) => ({ name })),
    paths,
    components: { schemas: COMPONENTS, securitySchemes: SECURITY_SCHEMES },
  };
}
