import {
  All,
  Body,
  Catch,
  Controller,
  Get,
  HttpCode,
  Inject,
  Injectable,
  Param,
  Post,
  Put,
  Query,
  UseFilters,
  UseGuards,
  type ArgumentsHost,
  type CanActivate,
  type ExceptionFilter,
} from '@nestjs/common';
import type { FastifyReply } from 'fastify';
import type { Config } from '../../libs/config/config.js';
import {
  RegistryError,
  SUBJECTS,
  versionMatching,
  versionOf,
  versionsOf,
  versionWithId,
  type Version,
} from '../../libs/registry/catalogue.js';
import { AllowScoped } from '../runtime/allow.js';
import { CONFIG } from '../runtime/tokens.js';

/** What libs/registry/compatibility.ts enforces. It implies every other level. */
const LEVEL = 'FULL_TRANSITIVE';

const NOT_OURS =
  "This registry holds onpolicy's own schemas, and takes no other. Use one of schemas/*.avsc " +
  'unchanged, or set registry.url to a registry of your own and register your version there';

@Catch(RegistryError)
class ConfluentErrorFilter implements ExceptionFilter {
  catch({ code, message }: RegistryError, host: ArgumentsHost): void {
    const reply = host.switchToHttp().getResponse<FastifyReply>();
    void reply.status(Number(String(code).slice(0, 3))).send({ error_code: code, message });
  }
}

@Injectable()
class BuiltinIdsGuard implements CanActivate {
  constructor(@Inject(CONFIG) private readonly config: Config) {}

  canActivate(): boolean {
    const url = this.config.registry?.url;
    if (url === undefined) return true;
    // Clients take a 404 for an answer about the schema, and retry a 5xx.
    throw new RegistryError(410, `This pipeline's schema ids are those of ${url}: ask there`);
  }
}

/** The project's own schemas, in the form of Confluent's REST API. Nothing here changes them. */
@Controller('registry')
@UseFilters(ConfluentErrorFilter)
@UseGuards(BuiltinIdsGuard)
export class RegistryController {
  @Get()
  @AllowScoped('emit', 'read', 'train')
  root(): object {
    return {};
  }

  @Get('subjects')
  @AllowScoped('emit', 'read', 'train')
  subjects(): readonly string[] {
    return SUBJECTS;
  }

  @Get('subjects/:subject/versions')
  @AllowScoped('emit', 'read', 'train')
  versions(@Param('subject') subject: string): number[] {
    return versionsOf(subject).map(({ version }) => version);
  }

  @Get('subjects/:subject/versions/:version')
  @AllowScoped('emit', 'read', 'train')
  version(@Param('subject') subject: string, @Param('version') version: string): Version {
    return versionOf(subject, version);
  }

  @Get('subjects/:subject/versions/:version/schema')
  @AllowScoped('emit', 'read', 'train')
  versionSchema(@Param('subject') subject: string, @Param('version') version: string): unknown {
    return JSON.parse(versionOf(subject, version).schema);
  }

  /** Any subject will do, so that a client that names subjects by topic gets the id too. */
  @Post('subjects/:subject/versions')
  @AllowScoped('emit', 'read', 'train')
  @HttpCode(200)
  register(@Body() body = ''): { id: number } {
    const known = versionMatching(body);
    if (!known) throw new RegistryError(42205, NOT_OURS);
    return { id: known.id };
  }

  @Post('subjects/:subject')
  @AllowScoped('emit', 'read', 'train')
  @HttpCode(200)
  lookUp(@Param('subject') subject: string, @Body() body = ''): Version {
    const known = versionMatching(body);
    if (!known) throw new RegistryError(40403, `Schema not found. ${NOT_OURS}`);
    return { ...known, subject };
  }

  @Get('schemas/types')
  @AllowScoped('emit', 'read', 'train')
  types(): string[] {
    return ['AVRO'];
  }

  @Get('schemas/ids/:id')
  @AllowScoped('emit', 'read', 'train')
  schema(@Param('id') id: string): { schema: string } {
    return { schema: versionWithId(id).schema };
  }

  @Get('schemas/ids/:id/versions')
  @AllowScoped('emit', 'read', 'train')
  schemaVersions(@Param('id') id: string): object[] {
    const { subject, version } = versionWithId(id);
    return [{ subject, version }];
  }

  @Get('config')
  @AllowScoped('emit', 'read', 'train')
  level(): object {
    return { compatibilityLevel: LEVEL };
  }

  /** The kafkajs client registers only where a subject has no level of its own, or BACKWARD. */
  @Get('config/:subject')
  @AllowScoped('emit', 'read', 'train')
  subjectLevel(@Query('defaultToGlobal') defaultToGlobal?: string): object {
    if (defaultToGlobal?.toLowerCase() === 'true') return this.level();
    throw new RegistryError(40408, 'The subject has no compatibility level of its own');
  }

  /** That client then sets a level, and fails if it is refused. */
  @Put('config/:subject')
  @AllowScoped('emit', 'read', 'train')
  setSubjectLevel(): object {
    return { compatibility: LEVEL };
  }

  /** Among these is /associations, where Python's client needs a 404 to go on. */
  @All('*')
  @AllowScoped('emit', 'read', 'train')
  other(): never {
    throw new RegistryError(404, 'HTTP 404 Not Found');
  }
}
