import {
  Body,
  ConflictException,
  Controller,
  Get,
  HttpCode,
  Inject,
  NotFoundException,
  Param,
  Post,
  Query,
  ServiceUnavailableException,
} from '@nestjs/common';
import { idWithin } from '../../libs/access/ids.js';
import { scopeWithin } from '../../libs/access/scope.js';
import type { Config } from '../../libs/config/config.js';
import {
  byScope,
  listRequest,
  markRequest,
  selectionRequest,
  type ScopeConventions,
} from '../../libs/conventions/requests.js';
import { NOTHING, selectConventions, type Selection } from '../../libs/conventions/selection.js';
import { covers } from '../../libs/conventions/settings.js';
import { readConventions, type Filter, type Stored } from '../../libs/conventions/stored.js';
import { describeError } from '../../libs/errors/errors.js';
import { quote } from '../../libs/errors/spelling.js';
import { parseRequest } from '../../libs/history/requests.js';
import { awaitPlacements } from '../../libs/log/lag.js';
import type { Log } from '../../libs/log/log.js';
import { toMessage } from '../../libs/log/topics.js';
import { configuredOf, isScopePolicy, scopePolicyName } from '../../libs/scopes/names.js';
import { Warehouse } from '../../libs/warehouse/warehouse.js';
import { AllowScoped } from '../runtime/allow.js';
import { KeyScope } from '../runtime/guard.js';
import { CONFIG, LOG } from '../runtime/tokens.js';
import { fromLog } from './outages.js';
import { policyNamed } from './policies.js';
import { ShelfService } from './shelf.service.js';

/** Lists and selects conventions; a person → convention_marked */
@Controller('v1')
export class ConventionsController {
  constructor(
    @Inject(CONFIG) private readonly config: Config,
    @Inject(LOG) private readonly log: Log,
    private readonly warehouse: Warehouse,
    private readonly shelves: ShelfService,
  ) {}

  @Get('conventions')
  @AllowScoped('read')
  async list(
    @Query() query: object,
    @KeyScope() own?: string,
  ): Promise<{ scopes: ScopeConventions[] }> {
    const { deleted, policy: name, scope } = parseRequest(listRequest, query);
    const filter = { policy: name && configuredOf(name), scope: scopeWithin(own, scope) };
    const all = await fromWarehouse('no conventions were read', () => this.read(filter));
    const scopes = byScope(all.filter(({ status }) => deleted === 'true' || status !== 'deleted'));
    if (!name || !isScopePolicy(name)) return { scopes };
    return { scopes: scopes.filter((one) => scopePolicyName(one.policy, one.scope) === name) };
  }

  @Post('policies/:name/conventions/selection')
  @AllowScoped('emit', 'read')
  @HttpCode(200)
  select(@Param('name') name: string, @Body() body?: string, @KeyScope() own?: string): Selection {
    const { name: policy, conventions: settings } = policyNamed(this.config, configuredOf(name));
    const { scope: asked, ...occasion } = parseRequest(selectionRequest, body);
    const scope = scopeWithin(own, asked);
    if (!settings || !covers(settings, scope)) return NOTHING;
    // The proxy draws its lots by the id as it is stored.
    occasion.conversation_id = idWithin(own, occasion.conversation_id);
    return selectConventions(this.shelves.shelf.of(policy, scope), occasion, settings);
  }

  @Post('policies/:name/conventions/:id/marks')
  @AllowScoped('admin')
  @HttpCode(200)
  async mark(
    @Param('name') name: string,
    @Param('id') id: string,
    @Body() body?: string,
    @KeyScope() scope?: string,
  ): Promise<Stored> {
    const { name: policy, conventions: settings } = policyNamed(this.config, configuredOf(name));
    const { action, reason } = parseRequest(markRequest, body);
    const find = async (): Promise<Stored | undefined> => {
      await awaitPlacements(this.log);
      return (await this.read({ policy, scope, id }))[0];
    };
    const found = await fromWarehouse('nothing was marked', find);
    if (!found) throw new NotFoundException(`${policy} has no convention ${quote(id)}`);
    if (action === 'unpin' && found.status === 'deleted') {
      throw new ConflictException(`${id} was deleted; pin it to bring it back`);
    }
    // Only then does an outside registry have the schema.
    if (this.config.registry && !settings) {
      throw new ConflictException(`conventions are off; set policies.${policy}.conventions`);
    }
    const mark = { policy, scope: found.scope, id, action, reason };
    await fromLog(() => this.log.append([toMessage({ type: 'convention_marked', ...mark })]));
    return fromWarehouse('the mark is on the log, but has yet to take effect', async () => {
      const marked = await find();
      await this.shelves.refresh();
      return marked!;
    });
  }

  private async read(filter: Filter): Promise<Stored[]> {
    return readConventions(await this.warehouse.client(), filter);
  }
}

function fromWarehouse<T>(outcome: string, work: () => Promise<T>): Promise<T> {
  return work().catch((error: unknown) => {
    throw new ServiceUnavailableException(`${outcome}: ${describeError(error)}`);
  });
}
