import 'reflect-metadata';
import { afterAll, beforeAll, expect, it } from '@jest/globals';
import type { NestFastifyApplication } from '@nestjs/platform-fastify';
import { pino } from 'pino';
import { request } from 'undici';
import { createHttpApp } from './http.js';
import { HealthModule } from './probes.js';

let app: NestFastifyApplication;

// It is set up for a network, but listens on loopback: only the headers tell of other hosts.
beforeAll(async () => {
  app = await createHttpApp({ module: HealthModule }, '0.0.0.0', pino({ level: 'silent' }));
  await app.listen(0, '127.0.0.1');
});
afterAll(() => app.close());

it.each([
  ['192.0.2.1:4400', 'http://192.0.2.1:4400', undefined, 200],
  ['[2001:db8::1]:4400', 'http://[2001:db8::1]:4400', undefined, 200],
  ['rl.example', 'https://rl.example', 'same-origin', 200],
  ['192.0.2.1:4400', 'http://192.0.2.1:8080', undefined, 403],
  ['rl.example', 'https://other.example', 'cross-site', 403],
  ['rl.example', 'null', undefined, 403],
  // Whoever owns a name can point it at the gateway.
  ['other.example:4400', 'http://other.example:4400', undefined, 403],
])('on a network, %s answers a page of %s (%s) with %d', async (host, origin, site, status) => {
  const headers = { host, origin, ...(site && { 'sec-fetch-site': site }) };
  const response = await request(`${await app.getUrl()}/health`, { headers });
  await response.body.dump();
  expect(response.statusCode).toBe(status);
});
