import { createHash, randomBytes } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { Controller, Get, Headers, NotFoundException, Param, Res } from '@nestjs/common';
import type { FastifyReply } from 'fastify';
import { quote } from '../../libs/errors/spelling.js';
import { packagePath } from '../../libs/package/paths.js';
import { Open } from '../runtime/allow.js';

/** What `infra/bundle-console.js` makes of `page/`. */
const MEDIA_TYPES = new Map([
  ['main.js', 'text/javascript; charset=utf-8'],
  ['main.css', 'text/css; charset=utf-8'],
  ['icon.svg', 'image/svg+xml'],
  ['licenses.txt', 'text/plain; charset=utf-8'],
]);

const securityPolicy = (nonce: string): string =>
  [
    "default-src 'none'",
    "script-src 'self'",
    // The UI library and the editor write style sheets of their own, which carry the nonce.
    `style-src 'self' 'nonce-${nonce}'`,
    // Chromium itself sets such attributes when someone types over a selection in the editor.
    "style-src-attr 'unsafe-inline'",
    "img-src 'self' data:",
    "connect-src 'self'",
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
  ].join('; ');

/** Addresses are relative, so a reverse proxy may put the gateway under a path. */
const html = (nonce: string): string => `<!doctype html>
<html lang="en">
  <head>
    <meta charset="utf-8">
    <meta name="viewport" content="width=device-width, initial-scale=1">
    <meta name="color-scheme" content="light dark">
    <title>onpolicy</title>
    <link rel="icon" href="console/icon.svg">
    <link rel="stylesheet" href="console/main.css">
    <script defer src="console/main.js" nonce="${nonce}"></script>
  </head>
  <body>
    <div id="console">The console is loading. If this stays, allow JavaScript, or bundle the console with <code>npm run build</code>.</div>
  </body>
</html>
`;

/** Serves the console. The page then uses the gateway's public routes, as any client does. */
@Controller()
export class ConsoleController {
  private readonly files = new Map<string, { bytes: Buffer; etag: string }>();

  @Get()
  @Open()
  page(@Res({ passthrough: true }) reply: FastifyReply): string {
    const nonce = randomBytes(16).toString('base64');
    void reply.type('text/html; charset=utf-8').headers({
      'content-security-policy': securityPolicy(nonce),
      'cache-control': 'no-store',
    });
    return html(nonce);
  }

  @Get('console/:file')
  @Open()
  async file(
    @Param('file') name: string,
    @Headers('if-none-match') cached: string | undefined,
    @Res() reply: FastifyReply,
  ): Promise<void> {
    const type = MEDIA_TYPES.get(name);
    if (!type) throw new NotFoundException(`the console has no file ${quote(name)}`);
    const { bytes, etag } = this.files.get(name) ?? (await this.load(name));
    void reply.headers({ etag, 'cache-control': 'no-cache', 'x-content-type-options': 'nosniff' });
    await (cached === etag ? reply.status(304).send() : reply.type(type).send(bytes));
  }

  private async load(name: string): Promise<{ bytes: Buffer; etag: string }> {
    const bytes = await readFile(packagePath('dist/console', name)).catch((error: unknown) => {
      if ((error as NodeJS.ErrnoException).code !== 'ENOENT') throw error;
      throw new NotFoundException('the console is not bundled; run `npm run build`');
    });
    const file = { bytes, etag: `"${createHash('sha256').update(bytes).digest('base64url')}"` };
    this.files.set(name, file);
    return file;
  }
}
