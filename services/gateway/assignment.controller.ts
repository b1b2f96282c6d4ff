import {
  Controller,
  Get,
  Header,
  Inject,
  Param,
  Query,
  ServiceUnavailableException,
} from '@nestjs/common';
import { scopeWithin, seesPolicy } from '../../libs/access/scope.js';
import type { Config } from '../../libs/config/config.js';
import { describeError, InputError } from '../../libs/errors/errors.js';
import { hintFor, quote } from '../../libs/errors/spelling.js';
import { asId, MAX_ID_LENGTH } from '../../libs/events/conform.js';
import { withDeadline } from '../../libs/processes/deadline.js';
import {
  assign,
  splitOf,
  type Assignment,
  type Caller,
  type Split,
} from '../../libs/release/assignment.js';
import { Releases } from '../../libs/release/releases.js';
import { Policies } from '../../libs/scopes/policies.js';
import { Fleet } from '../../libs/serving/fleet.js';
import { checkpointOf } from '../../libs/serving/routable.js';
import { AllowScoped } from '../runtime/allow.js';
import { KeyScope } from '../runtime/guard.js';
import { CONFIG } from '../runtime/tokens.js';
import { RoutingService } from './routing.service.js';
import { policyNamed } from './policies.js';

const LOG_TIMEOUT_MS = 5000;
const SERVER_TIMEOUT_MS = 2000;

/** For products with a router of their own. */
@Controller('v1/policies/:name')
export class AssignmentController {
  constructor(
    @Inject(CONFIG) private readonly config: Config,
    @Inject(Fleet) private readonly fleet: Fleet | null,
    private readonly routing: RoutingService,
    private readonly releases: Releases,
    private readonly policies: Policies,
  ) {}

  /** From what the gateway last read, as the proxy's choice is, so it answers while the log is down. */
  @Get('assignment')
  @AllowScoped('emit', 'read')
  @Header('cache-control', 'no-store')
  async assignment(
    @Param('name') name: string,
    @Query() query: Record<string, unknown>,
    @KeyScope() own?: string,
  ): Promise<Assignment> {
    const policy = policyNamed(this.config, name);
    const caller = callerOf(query);
    const scope = scopeWithin(own, caller.scope);
    const split = await this.splitOf(this.policies.serving(policy, scope).name);
    return assign({ ...split, scope: own }, caller);
  }

  /** It reads the log first: a client asks after an event, which another gateway may have given it. */
  @Get('split')
  @AllowScoped('emit', 'read')
  @Header('cache-control', 'no-store')
  async split(@Param('name') name: string, @KeyScope() own?: string): Promise<Split> {
    const { scope_adapters } = policyNamed(this.config, name);
    await withDeadline(this.releases.catchUp(), LOG_TIMEOUT_MS, 'it').catch((error: unknown) => {
      throw new ServiceUnavailableException(`the log cannot be read: ${describeError(error)}`);
    });
    const names = [name, ...this.policies.scopesOf(name).map((scope) => scope.name)].filter(
      (each) => seesPolicy(own, each),
    );
    const [shared, ...scopes] = await Promise.all(names.map((each) => this.splitOf(each)));
    const split = { ...shared!, scope: own };
    if (!scope_adapters) return split;
    return { ...split, scopes: Object.fromEntries(scopes.map((one) => [one.policy, one])) };
  }

  /** An outside server's model has no name until the server has been asked. */
  private async splitOf(name: string): Promise<Split> {
    const { fleet } = this;
    const release = this.routing.releaseOf(name);
    const split = splitOf(release, () => null);
    if (!fleet) return split;
    const arms = split.arms.map(async (arm) => {
      const checkpoint = checkpointOf(release, arm.checkpoint);
      const server = fleet.serverOf(checkpoint);
      if (server.name === undefined) {
        await withDeadline(server.describe(), SERVER_TIMEOUT_MS, 'it').catch(() => undefined);
      }
      const { model } = fleet.placeOf(checkpoint, name);
      const elsewhere = server === fleet.main ? {} : { url: server.url };
      return { ...arm, model: server.name === undefined ? null : model, ...elsewhere };
    });
    return { ...split, arms: await Promise.all(arms) };
  }
}

const PARAMETERS = ['user_id', 'conversation_id', 'scope'];

function callerOf(query: Record<string, unknown>): Caller {
  const names = Object.keys(query);
  const ids = (names.some((name) => name !== 'scope') ? names : ['user_id']).map(
    (name): [string, string] => {
      if (!PARAMETERS.includes(name)) {
        throw new InputError(`${quote(name)} is not a parameter; ${hintFor(name, PARAMETERS)}`);
      }
      const id = asId(query[name]);
      if (id !== null) return [name, id];
      throw new InputError(`${name}: must be given once, with 1 to ${MAX_ID_LENGTH} characters`);
    },
  );
  return Object.fromEntries(ids);
}
