/** Injection tokens of the parts that are interfaces or plain data. Classes are their own. */
export const CONFIG = Symbol('Config');
export const LOG = Symbol('Log');
export const LOGGER = Symbol('Logger');
