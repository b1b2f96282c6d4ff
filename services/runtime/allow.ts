import { RouteConfig } from '@nestjs/platform-fastify';
import type { Role, Rule } from '../../libs/access/rule.js';

/** It adds to the route's configuration, so it stands above `@RouteConfig`, which replaces that. */
const declare =
  (access: Rule): MethodDecorator =>
  (target, name, descriptor) => {
    const given = Reflect.getMetadata(RouteConfig({}).KEY, descriptor.value as object) as object;
    RouteConfig({ ...given, access })(target, name, descriptor);
  };

/** For keys with one of these roles, and no scope. A route that declares nothing needs `admin`. */
export const Allow = (...roles: Role[]): MethodDecorator => declare({ roles });

/** The same, and for keys with a scope too: the handler must confine itself to that scope. */
export const AllowScoped = (...roles: Role[]): MethodDecorator =>
  declare({ roles, scoped: 'confines' });

/** The same, and for a key with a scope if `:name` is that scope's own policy. */
export const AllowOwnPolicy = (...roles: Role[]): MethodDecorator =>
  declare({ roles, scoped: 'own_policy' });

/** For anyone who can reach the port. */
export const Open = (): MethodDecorator => declare({ open: true, roles: [] });
