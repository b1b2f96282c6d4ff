/** An SQL condition on an episode from which nothing may be learned, in any way. */
export const IS_CONFIDENTIAL = `(ifNull(excluded_reason, '') IN ('private', 'secret'))`;

/** The attribute that says which kinds of secret an event held. It carries that fact on the log. */
export const SECRET_MARK = 'onpolicy.secret';

export const heldSecret = ({ attributes }: { attributes: Record<string, string> }): boolean =>
  attributes[SECRET_MARK] !== undefined;
